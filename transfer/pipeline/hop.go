package pipeline

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// maxUnacked is how many packets may await their acks before a hop stops reading. Clients keep 80 on their way.
const maxUnacked = 1024

// A hop is one DataNode's place in a pipeline. One goroutine verifies, forwards and stores packets, and another reads
// the next DataNode's acks. Whichever is second to finish with a packet acknowledges it, so neither wakes the other.
type hop struct {
	intake
	service  *Service
	block    edit.BlockID
	up, down *Conn // down is nil at the end of the pipeline.
	next     edit.NodeID
	timeout  time.Duration // For the next DataNode's answers.
	unwatch  func() bool
	ended    chan struct{}

	mu        sync.Mutex
	unacked   []pending // Oldest first.
	room      sync.Cond // Tells that unacked has shrunk, or that the pipeline has failed.
	stored    int       // How many of them this DataNode is done with.
	answered  int       // How many of them the rest of the pipeline is done with.
	forwarded time.Time // When the last packet went down.
	complete  bool      // The last packet is acknowledged.
	failure   error     // Once set, nothing more is acknowledged.
	success   packet.Ack
	out       []byte
}

type pending struct {
	seqno, end int64
	last       bool
	sent       time.Time
	waited     time.Duration // For the next DataNode's ack.
}

func newHop(s *Service, up *Conn, write store.Write, behind int) *hop {
	h := &hop{
		intake:    intake{scheme: write.Scheme, traffic: &s.traffic},
		service:   s,
		block:     write.Block.ID,
		up:        up,
		timeout:   s.options.Timeout + time.Duration(behind)*s.options.TimeoutStep,
		ended:     make(chan struct{}),
		forwarded: time.Now(),
		success:   packet.Ack{Replies: slices.Repeat([]wire.Status{wire.Status_SUCCESS}, behind+1)},
	}
	h.room.L = &h.mu
	return h
}

// run answers the set-up, and streams until the block ends or the pipeline fails.
func (h *hop) run() error {
	s := h.service
	h.mu.Lock() // A notice of shutdown must not overtake the answer.
	s.mu.Lock()
	s.hops[h] = struct{}{}
	s.mu.Unlock()
	err := s.Respond(h.up, wire.BlockOpResponse_builder{}, nil)
	h.mu.Unlock()
	if err != nil {
		return err
	}
	var relay sync.WaitGroup
	if h.down != nil {
		relay.Go(func() { h.contain(h.relayAcks) })
	}
	h.contain(h.receive)
	relay.Wait()
	h.mu.Lock()
	failure := h.failure
	h.mu.Unlock()
	if failure != nil {
		h.release()
		// Closing now would reset the connection, and a writer that sees that before the ack blames this DataNode.
		h.up.Expect(s.options.Timeout)
		_, _ = io.Copy(io.Discard, h.up.Conn)
	}
	return failure
}

// receive ends at the last packet, or once the pipeline has failed or is about to.
func (h *hop) receive() {
	for {
		h.up.Expect(h.service.options.Timeout)
		packets, raw, err := h.read(h.up)
		if _, damaged := errors.AsType[*checksum.MismatchError](err); damaged {
			h.fail(err, wire.Status_ERROR_CHECKSUM)
			return
		}
		if err != nil {
			h.fail(fmt.Errorf("reading from %v: %w", h.up.RemoteAddr(), err), wire.Status_ERROR)
			return
		}
		if !h.enqueue(packets) {
			return
		}
		if h.down != nil {
			if _, err := h.down.Write(raw); err != nil {
				return // relayAcks fails too, and may find an ack that names the DataNode at fault.
			}
		}
		last := packets[len(packets)-1].Last
		if err := h.keep(packets, last); err != nil {
			h.fail(err, wire.Status_ERROR)
			return
		}
		h.markStored()
		if last {
			return
		}
	}
}

// keep finalizes without waiting for the rest of the pipeline, so that all DataNodes sync at the same time. If one of
// them then fails, recovery reopens the replica.
func (h *hop) keep(packets []packet.Packet, last bool) error {
	sync, err := h.store(packets)
	switch {
	case err != nil:
		return err
	case last:
		return h.writer.Finalize(sync)
	case sync:
		return h.writer.Sync()
	}
	return nil
}

// hangUp ends the hop from any goroutine.
func (h *hop) hangUp() {
	h.up.hangUp()
	h.down.hangUp()
}

// release lets a recovery have the replica. Nothing may be acknowledged afterwards.
func (h *hop) release() {
	if h.writer != nil {
		h.writer.Close()
		h.writer = nil
	}
}

func (h *hop) close() {
	h.release()
	if h.unwatch != nil {
		h.unwatch()
	}
	if h.down != nil {
		h.down.hangUp()
		h.down.In.Release()
	}
	h.service.mu.Lock()
	delete(h.service.hops, h)
	h.service.mu.Unlock()
	close(h.ended)
}
