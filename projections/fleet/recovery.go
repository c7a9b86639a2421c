package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	// stepTimeout bounds each of a recovery's two steps, so that a hung node cannot hold it up for long.
	stepTimeout = 5 * time.Second
	// newsTimeout bounds the wait for the recovered replicas' updates, which were sent before the answers.
	newsTimeout = time.Second
)

// Recovery is one attempt to close a block that has no writer.
type Recovery struct {
	Block    edit.Block // As the namespace has it, with the stamp that it was written under.
	Pipeline []edit.NodeID
	Stamp    edit.Stamp // The attempt's, from a committed edit.
	Truncate bool       // Cut the replicas to Block.Length.
}

// RecoverBlock stops the block's writers, has its replicas agree on a length, and finalizes them under the new
// stamp. A length of zero means that the nodes said that the block is empty. After an error, try again with a new stamp.
func (f *Fleet) RecoverBlock(ctx context.Context, r Recovery) (edit.Block, error) {
	recovered := edit.Block{ID: r.Block.ID, Stamp: r.Stamp}
	testimonies := f.askAll(ctx, f.witnesses(r), event.RecoveryRequest{Block: recovered})
	for i := range testimonies {
		testimonies[i].Pipeline = slices.Contains(r.Pipeline, testimonies[i].Node)
		testimonies[i].Gone = f.silenceOf(testimonies[i].Node) > f.options.DeadAfter
	}
	length, nodes, err := blocks.Agree(r.Block, r.Truncate, testimonies)
	if err != nil {
		return edit.Block{}, fmt.Errorf("recover block %d: %w", r.Block.ID, err)
	}
	if recovered.Length = length; len(nodes) == 0 {
		return recovered, nil
	}
	finished := 0
	for _, t := range f.askAll(ctx, nodes, event.RecoveryRequest{Block: recovered, Finish: true}) {
		if t.Err == nil {
			finished++
		} else {
			err = errors.Join(err, fmt.Errorf("DataNode %s: %w", t.Node, t.Err))
		}
	}
	if finished == 0 {
		return edit.Block{}, fmt.Errorf("finalize block %d at %d bytes: %w", r.Block.ID, length, err)
	}
	ctx, cancel := context.WithTimeout(ctx, newsTimeout)
	defer cancel()
	f.AwaitReplicas(ctx, recovered, finished)
	return recovered, nil
}

// witnesses are the pipeline's nodes, and all others that have a replica.
func (f *Fleet) witnesses(r Recovery) []edit.NodeID {
	f.mu.RLock()
	defer f.mu.RUnlock()
	nodes := slices.Clone(r.Pipeline)
	for _, h := range f.blocks.Get(r.Block.ID, nil).Holdings {
		if id := f.slots[h.Node].id; !slices.Contains(nodes, id) && h.Stamp >= r.Block.Stamp {
			nodes = append(nodes, id)
		}
	}
	return nodes
}

func (f *Fleet) askAll(ctx context.Context, nodes []edit.NodeID, request event.RecoveryRequest) []blocks.Testimony {
	testimonies := make([]blocks.Testimony, len(nodes))
	var asking sync.WaitGroup
	for i, id := range nodes {
		asking.Go(func() {
			replica, err := f.ask(ctx, id, request)
			testimonies[i] = blocks.Testimony{Node: id, Replica: replica, Err: err}
		})
	}
	asking.Wait()
	return testimonies
}

func (f *Fleet) ask(ctx context.Context, id edit.NodeID, request event.RecoveryRequest) (event.Replica, error) {
	to, err := f.reach(id, &request.Authority)
	var reply event.RecoveryReply
	if err == nil {
		err = to.server.request(ctx, stepTimeout, f.subjects.Recovery(id), request, &reply)
	}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply.Replica, err
}

func (f *Fleet) reach(id edit.NodeID, authority *event.Authority) (contact, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	m := f.members[id]
	switch {
	case f.planner == nil:
		return contact{}, errors.New("this NameNode is not active")
	case m == nil || m.dead:
		return contact{}, errors.New("it is not alive")
	}
	*authority = f.authority(m.contact)
	return m.contact, nil
}
