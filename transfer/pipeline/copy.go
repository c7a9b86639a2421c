package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Copy sends all of a replica, open or finalized, to each target, and returns once they have it on disk. A target
// that fails does not hold up the others.
func (s *Service) Copy(ctx context.Context, replica *store.Reader, targets []*wire.DatanodeID) error {
	if replica.State == event.Corrupt {
		return fmt.Errorf("blk_%d: %w", replica.ID, store.ErrCorrupt)
	}
	if len(targets) >= packet.MaxPipeline {
		return fmt.Errorf("a copy has fewer than %d targets", packet.MaxPipeline)
	}
	failures := make([]error, len(targets))
	var copies sync.WaitGroup
	for i, target := range targets {
		copies.Go(func() {
			if err := s.Contain(func() error { return s.copyTo(ctx, target, replica, s.copyRequest(replica)) }); err != nil {
				failures[i] = blame(target, err)
			}
		})
	}
	copies.Wait()
	return errors.Join(failures...)
}

func (s *Service) copyRequest(replica *store.Reader) *wire.OpWriteBlock {
	fileSystem := s.options.Store.Identity().FileSystem
	grant := token.Grant{Access: token.Write, Expiry: s.options.Clock.Now().Add(token.DefaultLifetime)}
	stage := wire.BlockConstructionStage_TRANSFER_RBW
	if replica.State == event.Finalized {
		stage = wire.BlockConstructionStage_TRANSFER_FINALIZED
	}
	stamp, length := uint64(replica.Stamp), uint64(replica.Length)
	block := wire.ExtendedBlock_builder{PoolId: &fileSystem.Pool, BlockId: new(uint64(replica.ID)), GenerationStamp: &stamp, NumBytes: &length}
	return wire.OpWriteBlock_builder{
		Header: wire.ClientOperationHeader_builder{
			BaseHeader: wire.BaseHeader_builder{Block: block.Build(), Token: s.options.Keys.Issue(fileSystem, replica.ID, grant)}.Build(),
			ClientName: new(""),
		}.Build(),
		Stage:                 &stage,
		PipelineSize:          new(uint32(1)),
		MinBytesRcvd:          new(uint64(replica.Visible)),
		MaxBytesRcvd:          &length,
		LatestGenerationStamp: &stamp,
		RequestedChecksum:     packet.ChecksumToWire(replica.Scheme),
	}.Build()
}

func (s *Service) copyTo(ctx context.Context, target *wire.DatanodeID, replica *store.Reader, request *wire.OpWriteBlock) error {
	conn, err := s.start(ctx, target, request)
	if err != nil {
		return err
	}
	defer conn.In.Release()
	defer conn.hangUp()
	defer context.AfterFunc(ctx, conn.hangUp)()
	conn.Expect(s.options.Timeout)
	if _, err := conn.In.ReadResponse(); err != nil {
		return err
	}
	out := sender{span: span{replica: replica, scheme: replica.Scheme, to: replica.Length}, service: s, conn: conn, longSize: sendSize}
	if err := out.send(nil); err != nil {
		return err
	}
	conn.Expect(s.options.Timeout)
	_, err = conn.In.ReadResponse()
	if refused, ok := errors.AsType[*packet.RefusedError](err); ok && refused.Status == wire.Status_ERROR_CHECKSUM {
		s.options.Store.Suspect(replica.ID)
	}
	return err
}

// receiveCopy answers twice: when it is ready, and when the replica is in place. There are no acks between.
func (s *Service) receiveCopy(ctx context.Context, from *Conn, write store.Write, request *wire.OpWriteBlock) error {
	writer, err := s.options.Store.Receive(write)
	if err != nil {
		return s.Respond(from, wire.BlockOpResponse_builder{}, err)
	}
	if err = s.Respond(from, wire.BlockOpResponse_builder{}, nil); err == nil {
		err = s.takeCopy(from, &intake{traffic: &s.traffic, scheme: write.Scheme, writer: writer}, write.Block.Length)
	}
	if err == nil {
		state := event.Writing
		if request.GetStage() == wire.BlockConstructionStage_TRANSFER_FINALIZED {
			state = event.Finalized
		}
		writer.Acknowledge(int64(request.GetMinBytesRcvd()))
		err = writer.Install(ctx, state)
	}
	writer.Close()
	if err = s.Respond(from, wire.BlockOpResponse_builder{}, err); err != nil {
		_, _ = io.Copy(io.Discard, from.Conn) // The source reads the answer only when it has sent all.
	}
	return err
}

func (s *Service) takeCopy(from *Conn, in *intake, length int64) error {
	for last := false; !last; {
		from.Expect(s.options.Timeout)
		packets, _, err := in.read(from)
		if _, damaged := errors.AsType[*checksum.MismatchError](err); damaged {
			return &packet.RefusedError{Status: wire.Status_ERROR_CHECKSUM, Message: err.Error()}
		}
		if err == nil {
			_, err = in.store(packets)
		}
		if err != nil {
			return err
		}
		last = packets[len(packets)-1].Last
	}
	if in.writer.Length() != length {
		return fmt.Errorf("a copy of %d bytes ended after %d", length, in.writer.Length())
	}
	return nil
}
