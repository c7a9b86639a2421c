package datanode

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// claimOf gives the block and token that a request shows, and the access that it needs.
func claimOf(request proto.Message) (*wire.BaseHeader, token.Access) {
	switch request := request.(type) {
	case *wire.OpReadBlock:
		return request.GetHeader().GetBaseHeader(), token.Read
	case *wire.OpBlockChecksum:
		return request.GetHeader(), token.Read
	case *wire.OpWriteBlock:
		return request.GetHeader().GetBaseHeader(), token.Write
	case *wire.OpTransferBlock:
		return request.GetHeader().GetBaseHeader(), token.Copy
	}
	panic(fmt.Sprintf("%T is no operation", request))
}

// authorize is the one gate that every transfer passes.
func (t *transferServer) authorize(request proto.Message) error {
	header, access := claimOf(request)
	if err := checkPool(t.store, header.GetBlock()); err != nil {
		return err
	}
	block := pipeline.BlockOf(header.GetBlock()).ID
	if err := t.keys.Check(header.GetToken(), t.store.Identity().FileSystem, block, access, t.options.Clock.Now()); err != nil {
		// On this status, a reader asks the NameNode for a new token.
		return &packet.RefusedError{Status: wire.Status_ERROR_ACCESS_TOKEN, Message: err.Error()}
	}
	return nil
}

func checkPool(replicas *store.Store, block *wire.ExtendedBlock) error {
	if pool := replicas.Identity().FileSystem.Pool; pool == "" || pool != block.GetPoolId() {
		return fmt.Errorf("this DataNode does not store the block pool %.100q", block.GetPoolId())
	}
	return nil
}
