//go:build !linux

package cluster

import (
	"os"
	"syscall"
)

// No machine boots here, so these are never used.
var freezeSignal, thawSignal os.Signal

func diesWithMachine() *syscall.SysProcAttr { return nil }
