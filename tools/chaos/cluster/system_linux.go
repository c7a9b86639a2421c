package cluster

import "syscall"

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT

// diesWithMachine also keeps a daemon out of the terminal's Ctrl-C, which is the campaign's to handle.
func diesWithMachine() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
