package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// patience is how long a call waits on a silent NameNode before it asks whether another one is active.
	patience = 500 * time.Millisecond
	// surveyTimeout bounds one round of such questions.
	surveyTimeout = time.Second
	// observerSearchPeriod is how long reads stay with the active after no observer was found.
	observerSearchPeriod = 10 * time.Second
	// maxUnansweredRounds is how often each address is tried while something listens there, but has never answered.
	maxUnansweredRounds = 8
)

var errSuperseded = errors.New("the NameNode is silent, and another one is active")

// observable holds the calls that an observer serves.
var observable = map[string]bool{
	"getFileInfo": true, "getListing": true, "getBlockLocations": true, "getContentSummary": true, "getQuotaUsage": true,
	"getAclStatus": true, "checkAccess": true, "getXAttrs": true, "listXAttrs": true, "getStoragePolicy": true, "isFileClosed": true,
}

// namenodes routes each call to a NameNode that can answer it. All attempts at a call carry one call id, so a
// change is made once however often it is sent.
type namenodes struct {
	life    context.Context
	options *Options
	servers []*ipc.Client

	active  atomic.Pointer[ipc.Client] // The best guess.
	reached atomic.Bool                // Some NameNode has answered before.
	stateID atomic.Int64
	synced  atomic.Pointer[time.Time] // When the last msync began.

	observer atomic.Pointer[ipc.Client]
	search   sync.Mutex
	searched time.Time
}

func newNameNodes(life context.Context, options *Options, identity *ipc.Identity) *namenodes {
	n := &namenodes{life: life, options: options}
	for _, address := range options.NameNodes {
		n.servers = append(n.servers, ipc.NewClient(address, wire.ClientProtocol, identity))
	}
	n.active.Store(n.servers[0])
	return n
}

func (n *namenodes) close() {
	for _, server := range n.servers {
		_ = server.Close()
	}
}

func (n *namenodes) call(ctx context.Context, method string, request, response proto.Message) error {
	call := &ipc.Invocation{Method: method, CallerContext: n.options.CallerContext, SendStateID: n.options.ObserverReads}
	if n.options.ObserverReads && observable[method] {
		if answered, err := n.observe(ctx, call, request, response); answered {
			return err
		}
	}
	var delay backoff
	var firstFailure time.Time
	allDown := true
	for failures := 1; ; failures++ {
		server := n.active.Load()
		err := n.attempt(ctx, server, call, request, response)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if n.life.Err() != nil {
			return context.Cause(n.life)
		}
		_, answered := errors.AsType[*RemoteError](err)
		switch {
		case isClass(err, wire.RetriableException):
		case answered && (len(n.servers) == 1 || !isClass(err, wire.StandbyException)):
			return err
		default:
			n.active.CompareAndSwap(server, n.after(server))
		}
		// A cluster that has never answered is more likely a wrong address than a restart.
		allDown = allDown && errors.Is(err, ipc.ErrNotSent)
		if rounds := failures / len(n.servers); !n.reached.Load() && (allDown && rounds > 0 || rounds == maxUnansweredRounds) {
			return fmt.Errorf("no NameNode answers: %w", err)
		}
		if failures == 1 {
			firstFailure = time.Now()
		} else if time.Since(firstFailure) > n.options.RetryFor {
			return fmt.Errorf("no NameNode served the call within %v: %w", n.options.RetryFor, err)
		}
		if failures%len(n.servers) == 0 {
			if err := delay.wait(ctx); err != nil {
				return err
			}
		}
	}
}

func (n *namenodes) after(server *ipc.Client) *ipc.Client {
	for i, s := range n.servers[1:] {
		if n.servers[i] == server {
			return s
		}
	}
	return n.servers[0]
}

func (n *namenodes) attempt(parent context.Context, server *ipc.Client, call *ipc.Invocation, request, response proto.Message) error {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	watch := time.AfterFunc(min(patience, n.options.CallTimeout), func() { n.watch(ctx, server, cancel) })
	defer watch.Stop()

	call.StateID = n.stateID.Load()
	span := tracing.From(parent).Call(call.Method)
	call.Trace = span.Parent()
	stateID, err := server.Invoke(ctx, call, request, response)
	span.End(err)
	for seen := n.stateID.Load(); stateID > seen && !n.stateID.CompareAndSwap(seen, stateID); {
		seen = n.stateID.Load()
	}
	err = publicError(err)
	if _, answered := errors.AsType[*RemoteError](err); (err == nil || answered) && !n.reached.Load() {
		n.reached.Store(true)
	}
	return err
}

// watch ends a slow attempt at its time-out, or as soon as another NameNode is active. A frozen process closes no
// socket, and only this tells it from a busy one.
func (n *namenodes) watch(ctx context.Context, silent *ipc.Client, cancel context.CancelCauseFunc) {
	for deadline := time.Now().Add(n.options.CallTimeout - patience); time.Now().Before(deadline); {
		if other := n.find(ctx, wire.HAServiceState_ACTIVE, silent); other != nil {
			n.active.Store(other)
			cancel(errSuperseded)
			return
		}
		if pause(ctx, patience/2) != nil {
			return
		}
	}
	if ctx.Err() == nil {
		cancel(fmt.Errorf("the NameNode did not answer within %v", n.options.CallTimeout))
		silent.Disconnect()
	}
}

// find returns the first NameNode other than except that claims the given role, or nil.
func (n *namenodes) find(ctx context.Context, role wire.HAServiceState, except *ipc.Client) *ipc.Client {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	answers := make(chan *ipc.Client, len(n.servers))
	for _, server := range n.servers {
		go func() {
			var response wire.HAServiceStateResponse
			if server == except || server.Call(ctx, "getHAServiceState", &wire.HAServiceStateRequest{}, &response) != nil || response.GetState() != role {
				server = nil
			}
			answers <- server
		}()
	}
	for range n.servers {
		if server := <-answers; server != nil {
			return server
		}
	}
	return nil
}

// observe tries a read on an observer. If that gives no answer, the active must.
func (n *namenodes) observe(ctx context.Context, call *ipc.Invocation, request, response proto.Message) (answered bool, err error) {
	observer := n.findObserver(ctx)
	if observer == nil {
		return false, nil
	}
	if at := n.synced.Load(); at == nil || n.options.MsyncPeriod > 0 && time.Since(*at) > n.options.MsyncPeriod {
		if err := n.msync(ctx); err != nil {
			return true, err
		}
	}
	err = n.attempt(ctx, observer, call, request, response)
	if isClass(err, wire.ObserverRetryOnActive) || isClass(err, wire.RetriableException) {
		return false, nil
	}
	if _, remote := errors.AsType[*RemoteError](err); err == nil || ctx.Err() != nil || remote && !isClass(err, wire.StandbyException) {
		return true, err
	}
	n.observer.CompareAndSwap(observer, nil)
	return false, nil
}

func (n *namenodes) findObserver(ctx context.Context) *ipc.Client {
	if observer := n.observer.Load(); observer != nil || !n.search.TryLock() {
		return observer
	}
	defer n.search.Unlock()
	if time.Since(n.searched) > observerSearchPeriod {
		n.observer.Store(n.find(ctx, wire.HAServiceState_OBSERVER, nil))
		n.searched = time.Now()
	}
	return n.observer.Load()
}

func (n *namenodes) msync(ctx context.Context) error {
	began := time.Now()
	err := n.call(ctx, "msync", &wire.MsyncRequest{}, &wire.MsyncResponse{})
	if err == nil {
		n.synced.Store(&began)
	}
	return err
}
