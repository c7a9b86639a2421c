package namenode

import (
	"context"
	"fmt"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

const (
	// pipelinePatience is how long a call waits for the events of a block's whole pipeline. They were sent before the
	// client got its last ack, so that a reader or an appender who comes next finds every replica.
	pipelinePatience = 100 * time.Millisecond
	// replicaPatience is how long it then waits for the least number that will do. Told to try again, Java sleeps 400 ms.
	replicaPatience = 2 * time.Second
)

// whenReplicated calls then, at once if it can, with whether DataNodes have reported the block that a writer has ended.
func (n *NameNode) whenReplicated(call Call, file *namespace.OpenFile, ended edit.Block, then func(replicated bool)) {
	least := n.options.Namespace.MinReplication
	all := max(least, len(file.Last.Pipeline))
	if ended.ID != file.Last.ID || ended.Stamp != file.Last.Stamp || ended.Length == 0 || file.Last.State != edit.BlockWriting ||
		n.fleet.HasReplicas(ended, all) {
		then(true) // Whether it is the right block at all is for the namespace to say.
		return
	}
	go func() {
		await := func(count int, patience time.Duration) bool {
			ctx, cancel := context.WithTimeout(call.Context(), patience)
			defer cancel()
			return n.fleet.AwaitReplicas(ctx, ended, count)
		}
		then(await(all, pipelinePatience) || await(least, replicaPatience))
	}()
}

// BlockRequest is a writer's wish for DataNodes.
type BlockRequest struct {
	Caller    *namespace.Caller
	File      namespace.Handle
	Placement fleet.Placement // Size is set here; so is Count, for a new block.
}

func (n *NameNode) withOpenFile(call Call, refusal string, r *BlockRequest, serve func(*namespace.OpenFile)) {
	n.readToWrite(call, refusal, r.File.Path, func(view *namespace.View) {
		file, err := view.Writing(r.Caller, r.File)
		if err != nil {
			call.Fail(err)
			return
		}
		r.Placement.Size = file.BlockSize
		serve(&file)
	})
}

// AddBlock ends previous, which is zero if there is none, and places a new block. A repeated call gets the same block.
func (n *NameNode) AddBlock(call Call, r *BlockRequest, previous edit.Block, answer func(namespace.FileBlock)) {
	const refusal = "Cannot add block to "
	n.withOpenFile(call, refusal, r, func(file *namespace.OpenFile) {
		r.Placement.Count = int(file.Replication)
		n.whenReplicated(call, file, previous, func(replicated bool) {
			if !replicated {
				call.Fail(refuse(ErrNotReplicated, "Not replicated yet: %s", file.Path))
				return
			}
			n.place(call, file.Path, r.Placement, func(pipeline []edit.NodeID) {
				var last namespace.FileBlock
				n.Write(call, Mutation{Caller: r.Caller, Refusal: refusal, Path: file.Path, Decide: func(tree *namespace.Tree) (*edit.Edit, error) {
					e, err := tree.AddBlock(r.Caller, r.File, previous, pipeline)
					if e == nil && err == nil {
						last, _ = tree.View().LastBlock(file.ID)
					}
					return e, err
				}}, func(outcome *Outcome) {
					if outcome.Block != nil {
						last = *outcome.Block
					}
					answer(last)
				})
			})
		})
	})
}

// place chooses a pipeline. A NameNode that has only just started first gives the DataNodes a moment to be heard.
func (n *NameNode) place(call Call, path string, wish fleet.Placement, then func([]edit.NodeID)) {
	n.admit(call, func() *obstacle {
		nodes, least := n.fleet.Choose(wish), n.options.Namespace.MinReplication
		if len(nodes) < least {
			err := fmt.Errorf("File %s could only be written to %d of the %d minReplication nodes. There are %d datanode(s) running "+
				"and %d node(s) are excluded in this operation. A DataNode takes a block only if it has %d bytes free on one volume",
				path, len(nodes), least, n.fleet.Totals().Live, len(wish.Excluded), wish.Size)
			return &obstacle{err: err, patience: max(0, n.started.Add(replicaPatience).Sub(n.clock.Now())), wake: &n.reported}
		}
		then(idsOf(nodes))
		return nil
	})
}

func idsOf(nodes []*fleet.Node) []edit.NodeID {
	ids := make([]edit.NodeID, len(nodes))
	for i, node := range nodes {
		ids[i] = node.ID
	}
	return ids
}

// AdditionalNodes chooses replacements for a pipeline. It may find none.
func (n *NameNode) AdditionalNodes(call Call, r *BlockRequest, block edit.BlockID, answer func([]*fleet.Node)) {
	n.withOpenFile(call, "Cannot add datanode; src=", r, func(file *namespace.OpenFile) {
		if file.Last.ID != block { // The answer lets its holder copy the block to anywhere.
			call.Fail(fmt.Errorf("blk_%d is not the last block of %s", block, r.File.Path))
			return
		}
		answer(n.fleet.Choose(r.Placement))
	})
}

// Complete closes a file once its last block has been reported, and answers false if that takes too long.
func (n *NameNode) Complete(call Call, caller *namespace.Caller, handle namespace.Handle, last edit.Block, answer func(closed bool)) {
	m := Mutation{Caller: caller, Refusal: "Cannot complete file ", Path: handle.Path}
	n.readToWrite(call, m.Refusal, m.Path, func(view *namespace.View) {
		// A file that this writer does not have open is for the namespace to judge: the call may be a repeat.
		file, _ := view.Writing(caller, handle)
		if last.ID == 0 && file.Last.State == edit.BlockWriting && file.Last.Length == 0 {
			// Only the DataNodes know whether the block is empty: colinmarc/hdfs forgets a full one if addBlock fails.
			go n.closeByRecovery(call, &file, answer)
			return
		}
		ended := last
		if ended.ID == 0 {
			ended = file.Last.Block
		}
		n.whenReplicated(call, &file, ended, func(replicated bool) {
			m.Decide = func(tree *namespace.Tree) (*edit.Edit, error) {
				if !replicated {
					return tree.Sync(caller, handle, ended.Length) // colinmarc/hdfs will try again without naming the block.
				}
				return tree.Complete(caller, handle, last)
			}
			n.Write(call, m, func(*Outcome) { answer(replicated) })
		})
	})
}

// holders is the pipeline with which a finished block is reopened.
func (n *NameNode) holders(block edit.Block) ([]edit.NodeID, error) {
	nodes := n.fleet.Holders(block)
	if len(nodes) < n.options.Namespace.MinReplication {
		return nil, fmt.Errorf("the file's block blk_%d_%d is not sufficiently replicated yet: it has %d good replicas",
			block.ID, block.Stamp, len(nodes))
	}
	return nodes, nil
}

// Append opens a file again. The outcome has its status as of the grant, and the reopened block if there is one.
func (n *NameNode) Append(call Call, caller *namespace.Caller, path string, lease edit.Lease, newBlock bool, answer func(*Outcome)) {
	n.WriteWithLease(call, lease.Holder, Mutation{
		Caller: caller, Refusal: "Cannot append to file", Path: path,
		Decide: func(tree *namespace.Tree) (*edit.Edit, error) {
			return tree.Append(caller, path, lease, newBlock, n.holders)
		},
	}, answer)
}

// Truncate shortens a file. If that is inside a block it answers false, and the file closes when the replicas are cut.
func (n *NameNode) Truncate(call Call, caller *namespace.Caller, path string, length int64, lease edit.Lease, answer func(done bool)) {
	var done bool
	m := Mutation{Caller: caller, Refusal: "Cannot truncate for ", Path: path}
	m.Decide = func(tree *namespace.Tree) (e *edit.Edit, err error) {
		e, done, err = tree.Truncate(caller, path, length, lease, n.holders)
		return e, err
	}
	n.WriteWithLease(call, lease.Holder, m, func(outcome *Outcome) {
		if outcome.Changed {
			done = !outcome.Open
		}
		if status, err := outcome.View.Stat(caller, path); !done && err == nil {
			if file, open := outcome.View.OpenFile(status.ID); open && file.Truncating {
				n.startRecovery(&file)
			}
		}
		answer(done)
	})
}
