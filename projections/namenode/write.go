package namenode

import (
	"context"
	"errors"

	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/ipc"
)

// Mutation is a request to change the namespace.
type Mutation struct {
	Caller *namespace.Caller // The write path sets its time.
	// Refusal and Path make the start of the message in safe mode, such as "Cannot delete ".
	Refusal, Path string
	// Decide runs under the lock that every writer needs, and again if the NameNode changes role meanwhile.
	Decide func(*namespace.Tree) (*edit.Edit, error)

	despiteSafeMode bool
}

// Outcome is a mutation that succeeded.
type Outcome struct {
	namespace.Result
	Changed bool            // An edit was made, by this attempt or an earlier one.
	View    *namespace.View // It holds that edit and everything that the decision saw.
}

// Write is the one write path. It calls answer, which must not wait, once the mutation and all that its decision saw
// are committed. Otherwise the call fails, with ErrInDoubt if nobody can say whether it took effect.
func (n *NameNode) Write(call Call, m Mutation, answer func(*Outcome)) {
	n.submit(&request{Mutation: m, call: call, answer: answer})
}

// Mutate is Write for a caller that can wait.
func (n *NameNode) Mutate(ctx context.Context, m Mutation) (outcome *Outcome, err error) {
	done := make(chan error, 1)
	n.Write(awaited{ctx, func(err error) { done <- err }}, m, func(answered *Outcome) {
		outcome = answered
		done <- nil
	})
	err = <-done
	return outcome, err
}

// request is a mutation on its way.
type request struct {
	Mutation
	call   Call
	answer func(*Outcome)

	outcome Outcome
	err     error
	commit  tracing.Span
}

func (n *NameNode) submit(r *request) {
	n.admit(r.call, func() *obstacle {
		active := n.term.Load()
		if active == nil {
			return n.notActive("WRITE")
		}
		return active.decide(r)
	})
}

func (n *NameNode) finish(r *request, view *namespace.View) {
	defer func() {
		if cause := recover(); cause != nil {
			r.call.Fail(errors.Join(ErrInDoubt, ipc.Fault(n.log, cause))) // An error would deny an edit that is committed.
		}
	}()
	r.commit.End(nil)
	r.call.SetStateID(int64(view.Txid()))
	if r.err != nil {
		r.call.Fail(r.err)
		return
	}
	r.outcome.View = view
	r.answer(&r.outcome)
}

// resubmit treats a request whose term ended as its client's retry would be treated. If its edit survived, the next
// term finds the retry record, or finds nothing left to do.
func (n *NameNode) resubmit(r *request) {
	if _, already := r.call.(doubted); r.outcome.Changed && !already {
		r.call = doubted{r.call}
	}
	r.commit.End(errTermEnded)
	r.outcome, r.err, r.commit = Outcome{}, nil, tracing.Span{}
	n.submit(r)
}

// doubted is a call whose edit may be in the journal, so that no failure is a definite one.
type doubted struct{ Call }

func (d doubted) Fail(err error) { d.Call.Fail(errors.Join(ErrInDoubt, err)) }

// ownCaller is the NameNode itself, as the author of an edit.
func (n *NameNode) ownCaller() *namespace.Caller {
	return &namespace.Caller{User: n.options.Namespace.Superuser}
}
