package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// exclusionTime is how long a writer keeps new blocks off a DataNode that failed it.
const exclusionTime = 10 * time.Minute

// openFile is a writer's dealings with the NameNode.
type openFile struct {
	client *Client
	ctx    context.Context
	shape
	name        string
	holder      string // Of the lease.
	id          uint64
	blockSize   int64
	replication int
	favored     []string

	last     *wire.ExtendedBlock // The block that was written last, with its acknowledged length. Nil if there is none.
	reopened *wire.LocatedBlock  // The partial block that an append starts in.
	exposed  bool                // Readers may depend on the open block: the file was flushed or appended to.
	failed   []failedNode
}

type failedNode struct {
	node *wire.DatanodeInfo
	at   time.Time
}

func (f *openFile) call(method string, request, response proto.Message) error {
	return f.client.namenodes.call(f.ctx, method, request, response)
}

func (f *openFile) exclude(node *wire.DatanodeInfo) {
	f.failed = append(f.failed, failedNode{node, time.Now()})
}

func (f *openFile) excluded() []*wire.DatanodeInfo {
	f.failed = slices.DeleteFunc(f.failed, func(n failedNode) bool { return time.Since(n.at) > exclusionTime })
	return convert(f.failed, func(n failedNode) *wire.DatanodeInfo { return n.node })
}

// awaitReports repeats a call for as long as the NameNode says that it has not heard of the finished replicas.
func (f *openFile) awaitReports(call func() (done bool, err error)) error {
	var delay backoff
	for began := time.Now(); ; {
		if done, err := call(); done || err != nil && !isClass(err, wire.NotReplicatedYetException) {
			return err
		}
		if time.Since(began) > f.client.options.RetryFor {
			return fmt.Errorf("too few DataNodes reported the finished blocks within %v", f.client.options.RetryFor)
		}
		if err := delay.wait(f.ctx); err != nil {
			return err
		}
	}
}

func (f *openFile) addBlock() (*wire.LocatedBlock, error) {
	var response wire.AddBlockResponse
	request := wire.AddBlockRequest_builder{
		Src: &f.name, FileId: &f.id, ClientName: &f.holder, Previous: f.last, ExcludeNodes: f.excluded(), FavoredNodes: f.favored,
	}.Build()
	err := f.awaitReports(func() (bool, error) {
		err := f.call("addBlock", request, &response)
		return err == nil, err
	})
	return response.GetBlock(), err
}

func (f *openFile) abandon(block *wire.ExtendedBlock) error {
	request := wire.AbandonBlockRequest_builder{Src: &f.name, FileId: &f.id, Holder: &f.holder, B: block}.Build()
	return f.call("abandonBlock", request, &wire.AbandonBlockResponse{})
}

// recordLength makes the NameNode log the file's blocks, and the last one's length so far.
func (f *openFile) recordLength() error {
	request := wire.FsyncRequest_builder{Src: &f.name, FileId: &f.id, Client: &f.holder, LastBlockLength: new(int64(f.last.GetNumBytes()))}.Build()
	return f.call("fsync", request, &wire.FsyncResponse{})
}

func (f *openFile) complete() error {
	request := wire.CompleteRequest_builder{Src: &f.name, FileId: &f.id, ClientName: &f.holder, Last: f.last}.Build()
	return f.awaitReports(func() (bool, error) {
		var response wire.CompleteResponse
		err := f.call("complete", request, &response)
		return response.GetResult(), err
	})
}
