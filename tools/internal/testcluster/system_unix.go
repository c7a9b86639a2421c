//go:build unix

package testcluster

import (
	"os"
	"syscall"
)

const executableSuffix = ""

var interruptSignal, freezeSignal, thawSignal os.Signal = os.Interrupt, syscall.SIGSTOP, syscall.SIGCONT
