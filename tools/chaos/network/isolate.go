package network

import (
	"errors"
	"os"
	"os/exec"
)

const isolatedVariable = "TUSKFS_CHAOS_ISOLATED"

// Isolated tells whether Isolate started this process.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate starts a command in user and network namespaces of its own, where it may make more. It dies with this process.
func Isolate(command *exec.Cmd) error {
	command.Env = append(command.Environ(), isolatedVariable+"=1")
	command.SysProcAttr = isolation()
	if err := command.Start(); err != nil {
		return errors.Join(ErrUnavailable, err)
	}
	return nil
}
