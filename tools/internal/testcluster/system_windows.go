package testcluster

import "os"

const executableSuffix = ".exe"

var interruptSignal, freezeSignal, thawSignal os.Signal
