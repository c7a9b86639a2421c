package pipeline

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Write serves a request to write a block, as one hop of its pipeline or as the target of a copy.
func (s *Service) Write(ctx context.Context, up *Conn, request *wire.OpWriteBlock) error {
	scheme, err := packet.ChecksumFromWire(request.GetRequestedChecksum())
	if err == nil && len(request.GetTargets()) >= packet.MaxPipeline {
		err = fmt.Errorf("a pipeline has at most %d DataNodes", packet.MaxPipeline)
	}
	if err != nil {
		return s.Respond(up, wire.BlockOpResponse_builder{}, err)
	}
	write := store.Write{Block: BlockOf(request.GetHeader().GetBaseHeader().GetBlock()), Scheme: scheme, Stop: up.hangUp}
	if stage := request.GetStage(); stage == wire.BlockConstructionStage_TRANSFER_RBW || stage == wire.BlockConstructionStage_TRANSFER_FINALIZED {
		return s.receiveCopy(ctx, up, write, request)
	}
	h := newHop(s, up, write, len(request.GetTargets()))
	defer h.close()
	err = h.setUp(ctx, write, request)
	if err != nil || request.GetStage() == wire.BlockConstructionStage_PIPELINE_CLOSE_RECOVERY {
		return s.Respond(up, wire.BlockOpResponse_builder{}, err)
	}
	return h.run()
}

// setUp passes the request on first, so that all DataNodes open their replicas at the same time.
func (h *hop) setUp(ctx context.Context, write store.Write, request *wire.OpWriteBlock) (err error) {
	var next *wire.DatanodeID
	if targets := request.GetTargets(); len(targets) > 0 {
		next = targets[0].GetId()
		h.next, _ = uuid.Parse(next.GetDatanodeUuid()) // It only labels latencies.
		request.SetTargets(targets[1:])
		if h.down, err = h.service.start(ctx, next, request); err != nil {
			return blame(next, err)
		}
		h.down.In.Memory = h.up.In.Memory
	}
	write.Stop = h.hangUp
	h.unwatch = context.AfterFunc(ctx, h.hangUp)
	if h.writer, err = h.service.openReplica(ctx, write, request); err != nil {
		return err
	}
	if request.GetStage() == wire.BlockConstructionStage_PIPELINE_CLOSE_RECOVERY {
		if err := h.writer.Finalize(true); err != nil {
			return err
		}
	}
	if h.down != nil {
		h.down.Expect(h.timeout)
		if _, err := h.down.In.ReadResponse(); err != nil {
			return blame(next, err)
		}
	}
	return nil
}

func (s *Service) openReplica(ctx context.Context, write store.Write, request *wire.OpWriteBlock) (*store.Writer, error) {
	known := int64(request.GetMinBytesRcvd())
	want := store.Resume{Stamp: write.Block.Stamp, MinLength: known, MaxLength: known}
	latest := edit.Stamp(request.GetLatestGenerationStamp())
	stage := request.GetStage()
	if stage == wire.BlockConstructionStage_PIPELINE_SETUP_CREATE {
		// Clients send 0 as the latest stamp, unless they try again after a failed set-up.
		write.Block.Stamp = max(write.Block.Stamp, latest)
		return s.options.Store.Create(ctx, write)
	}
	write.Block.Stamp = latest
	switch stage {
	case wire.BlockConstructionStage_PIPELINE_SETUP_APPEND:
		want.Finalized = true
	case wire.BlockConstructionStage_PIPELINE_SETUP_STREAMING_RECOVERY:
		want.MaxLength = int64(request.GetMaxBytesRcvd())
		s.recoveries.Add(1)
	case wire.BlockConstructionStage_PIPELINE_SETUP_APPEND_RECOVERY, wire.BlockConstructionStage_PIPELINE_CLOSE_RECOVERY:
		s.recoveries.Add(1)
	default:
		return nil, fmt.Errorf("a write cannot start at the stage %v", stage)
	}
	return s.options.Store.Reopen(ctx, write, want)
}
