package namenode

import (
	"fmt"
	"runtime/debug"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/ipc"
)

// Reading a view, deciding and answering change nothing, so a panic there fails one call. Anywhere else on the write
// path it may leave the tree unlike the journal, and ends the process.

// contain, when deferred, makes a panic the failure of call.
func (n *NameNode) contain(call Call) {
	if cause := recover(); cause != nil {
		call.Fail(ipc.Fault(n.log, cause))
	}
}

// attempt meets no obstacle if it panics: the call has failed.
func (n *NameNode) attempt(call Call, try func() *obstacle) *obstacle {
	defer n.contain(call)
	return try()
}

// decision makes a panic the request's error, which waits its turn like any other.
func (t *term) decision(decide func(*namespace.Tree) (*edit.Edit, error)) (_ *edit.Edit, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = ipc.Fault(t.n.log, cause)
		}
	}()
	return decide(t.tree)
}

// endOnPanic, when deferred, moves a panic to a goroutine where no caller can recover from it.
func endOnPanic() {
	if cause := recover(); cause != nil {
		report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
		go func() { panic(report) }()
		select {}
	}
}
