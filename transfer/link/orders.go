package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	// maxQueuedCommands bounds the commands behind a slow deletion. The NameNode plans dropped ones again.
	maxQueuedCommands = 256
	// maxTasks bounds the copies, checks, recoveries and report chunks in progress. Further ones are dropped.
	maxTasks = 4096
)

// errStale marks an order that is refused only because it is late.
var errStale = errors.New("stale order")

// orders judges and carries out what the NameNodes ask. One goroutine takes the commands in turn and finishes
// each one's deletions first, so that a heartbeat that names a command or an epoch leaves none of them pending.
type orders struct {
	host     Host
	outbox   *outbox
	log      *slog.Logger
	commands chan event.Command
	tasks    chan func(context.Context)
	slots    chan struct{}
	decided  chan struct{} // Closed at the first admission or refusal.
	decide   sync.Once

	mu      sync.Mutex
	state   State
	command uint64
	copying map[edit.BlockID]struct{}
	refusal error
}

func newOrders(o Options, box *outbox) *orders {
	return &orders{
		outbox: box, log: o.Logger, state: o.State,
		commands: make(chan event.Command, maxQueuedCommands),
		tasks:    make(chan func(context.Context), maxTasks),
		slots:    make(chan struct{}, maxTasks),
		decided:  make(chan struct{}),
		copying:  map[edit.BlockID]struct{}{},
	}
}

func (o *orders) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		for {
			select {
			case command := <-o.commands:
				o.obey(command)
			case <-ctx.Done():
				return
			}
		}
	})
	for {
		select {
		case task := <-o.tasks:
			running.Go(func() { task(ctx); <-o.slots })
		case <-ctx.Done():
			return
		}
	}
}

func (o *orders) enqueue(command event.Command) {
	select {
	case o.commands <- command:
	default:
	}
}

// spawn runs a task on a goroutine of its own, unless there are too many or the link is closed.
func (o *orders) spawn(task func(context.Context)) bool {
	select {
	case o.slots <- struct{}{}:
		o.tasks <- task
		return true
	default:
		return false
	}
}

// judge returns why an order may not be obeyed.
func (s State) judge(a event.Authority) error {
	switch {
	case s.Identity != (event.Identity{}) && a.Identity != s.Identity:
		return fmt.Errorf("this DataNode's volumes belong to cluster %s (pool %s), but the NameNode's cluster is %s (pool %s)",
			s.Identity.Cluster, s.Identity.Pool, a.Identity.Cluster, a.Identity.Pool)
	case a.Epoch < s.Epoch:
		return fmt.Errorf("%w: epoch %d has been followed by %d", errStale, a.Epoch, s.Epoch)
	case a.Incarnation != s.Incarnation:
		return fmt.Errorf("%w: the DataNode has restarted", errStale)
	}
	return nil
}

func (o *orders) obey(c event.Command) {
	o.mu.Lock()
	state, last := o.state, o.command
	o.mu.Unlock()
	err := state.judge(c.Authority)
	if errors.Is(err, errStale) || err == nil && c.Authority.Epoch == state.Epoch && c.Number <= last {
		return
	}
	if err == nil && c.Refusal != "" {
		err = errors.New(c.Refusal)
	}
	next := State{Identity: c.Authority.Identity, Incarnation: state.Incarnation, Epoch: c.Authority.Epoch}
	if err == nil && next != state {
		err = o.host.Save(next)
	}
	if err != nil {
		o.refuse(err)
		return
	}
	if len(c.Delete) > 0 {
		o.host.Delete(c.Delete)
	}
	for _, order := range c.Copy {
		o.copy(order)
	}
	for _, block := range c.Verify {
		o.spawn(func(ctx context.Context) {
			if err := o.host.Verify(ctx, block); err != nil {
				o.log.Warn("cannot verify a replica", "block", block, "error", err)
			}
		})
	}
	o.mu.Lock()
	o.state, o.command, o.refusal = next, c.Number, nil
	o.mu.Unlock()
	o.decide.Do(func() { close(o.decided) })
	if next != state || len(c.Delete) > 0 {
		o.outbox.beat()
	}
}

func (o *orders) copy(order event.Copy) {
	id := order.Block.ID
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, busy := o.copying[id]; busy {
		return
	}
	started := o.spawn(func(ctx context.Context) {
		if err := o.host.Copy(ctx, order); err != nil && ctx.Err() == nil {
			o.log.Warn("cannot copy a replica", "block", id, "error", err)
		}
		o.mu.Lock()
		delete(o.copying, id)
		o.mu.Unlock()
		o.outbox.beat()
	})
	if started {
		o.copying[id] = struct{}{}
	}
}

func (o *orders) recover(ctx context.Context, request event.RecoveryRequest) (reply event.RecoveryReply) {
	o.mu.Lock()
	err := o.state.judge(request.Authority)
	o.mu.Unlock()
	if err == nil && request.Finish {
		err = o.host.FinishRecovery(ctx, request.Block)
	} else if err == nil {
		reply.Replica, err = o.host.BeginRecovery(ctx, request.Block.ID, request.Block.Stamp)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}

// refuse records why the DataNode is not part of the cluster, and logs each new reason once.
func (o *orders) refuse(reason error) {
	o.mu.Lock()
	repeated := o.refusal != nil && o.refusal.Error() == reason.Error()
	o.refusal = reason
	o.mu.Unlock()
	if !repeated {
		o.log.Error("this DataNode cannot serve the cluster", "reason", reason)
	}
	o.decide.Do(func() { close(o.decided) })
}

func (o *orders) admitted(ctx context.Context) (event.Identity, error) {
	select {
	case <-o.decided:
	case <-ctx.Done():
		return event.Identity{}, ctx.Err()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.state.Identity, o.refusal
}

// progress begins a heartbeat with how far the orders have got.
func (o *orders) progress() *event.Heartbeat {
	o.mu.Lock()
	defer o.mu.Unlock()
	return &event.Heartbeat{Identity: o.state.Identity, Epoch: o.state.Epoch, Command: o.command, Copying: slices.Collect(maps.Keys(o.copying))}
}
