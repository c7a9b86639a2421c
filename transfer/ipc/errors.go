package ipc

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// RemoteError is a failure as it travels: clients branch on its Java class.
type RemoteError struct {
	Class   string
	Message string
}

func (e *RemoteError) Error() string { return e.Message }

// Errorf makes the failure that a Java client sees as an exception of the given class.
func Errorf(class, format string, args ...any) *RemoteError {
	return &RemoteError{Class: class, Message: fmt.Sprintf(format, args...)}
}

// IsClass tells whether err is a RemoteError of the given class.
func IsClass(err error, class string) bool {
	remote, ok := errors.AsType[*RemoteError](err)
	return ok && remote.Class == class
}

// Fault logs a panic that has just been recovered, and makes the failure of the call that met it.
func Fault(log *slog.Logger, cause any) error {
	log.Error("a call panicked", "cause", cause, "stack", string(debug.Stack()))
	return Errorf(wire.RuntimeException, "a fault in the server, whose log has more: %v", cause)
}

// ErrNotSent marks a call that never left the client, and so had no effect. Any other failure that is not a
// RemoteError leaves the call in doubt.
var ErrNotSent = errors.New("cannot connect")
