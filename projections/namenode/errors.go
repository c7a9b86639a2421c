package namenode

import (
	"errors"
	"fmt"
)

// The kinds of refusal that come from a NameNode's condition rather than from the namespace. Test with errors.Is.
var (
	// ErrStandby sends the caller to another NameNode.
	ErrStandby = errors.New("not the active NameNode")
	// ErrAskActive is an observer's answer to a read that it cannot serve well.
	ErrAskActive = errors.New("ask the active NameNode")
	// ErrSafeMode lasts until an operator acts, or the DataNodes report.
	ErrSafeMode = errors.New("in safe mode")
	// ErrBusy passes by itself, and the call may be tried again here.
	ErrBusy = errors.New("try again")
	// ErrNotReplicated means that too few DataNodes have reported the block.
	ErrNotReplicated = errors.New("not replicated yet")
	// ErrTransition refuses a change of role.
	ErrTransition = errors.New("cannot change role")
	// ErrInDoubt means that an edit may or may not have been committed. It must never reach a client as an answer.
	ErrInDoubt = errors.New("the outcome is unknown")
)

type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}
