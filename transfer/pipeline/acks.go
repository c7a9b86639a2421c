package pipeline

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// enqueue notes packets before they are forwarded. It tells whether the pipeline is still whole.
func (h *hop) enqueue(packets []packet.Packet) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.unacked) >= maxUnacked && h.failure == nil {
		h.room.Wait()
	}
	h.forwarded = time.Now()
	for _, p := range packets {
		h.unacked = append(h.unacked, pending{seqno: p.Seqno, end: end(p), last: p.Last, sent: h.forwarded})
	}
	if h.down == nil {
		h.answered = len(h.unacked)
	}
	return h.failure == nil
}

func (h *hop) markStored() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stored = len(h.unacked)
	h.acknowledge()
}

// acknowledge sends, in one write, the acks of all packets that the whole pipeline holds. The caller holds mu.
func (h *hop) acknowledge() {
	n := min(h.stored, h.answered)
	if n == 0 || h.failure != nil {
		return
	}
	var length int64
	h.out = h.out[:0]
	for _, p := range h.unacked[:n] {
		h.success.Seqno, h.success.Elapsed = p.seqno, int64(p.waited)
		h.out = packet.AppendAck(h.out, &h.success)
		if p.seqno != packet.HeartbeatSeqno {
			length = max(length, p.end)
		}
		h.complete = p.last
	}
	h.unacked = h.unacked[:copy(h.unacked, h.unacked[n:])]
	h.stored, h.answered = h.stored-n, h.answered-n
	h.room.Signal()
	h.writer.Acknowledge(length)
	h.up.allow(h.service.options.Timeout)
	if _, err := h.up.Write(h.out); err != nil {
		h.failure = fmt.Errorf("acknowledging to %v: %w", h.up.RemoteAddr(), err)
		h.hangUp()
	}
}

// fail ends the pipeline, and tells the writer who is at fault: the last of the replies.
func (h *hop) fail(cause error, replies ...wire.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.acknowledge(); h.failure != nil || h.complete {
		return
	}
	h.failure = cause
	h.room.Signal()
	h.up.allow(h.service.options.Timeout)
	if _, err := h.up.Write(packet.AppendAck(nil, &packet.Ack{Seqno: packet.NoticeSeqno, Replies: replies})); err != nil {
		h.up.hangUp()
	}
	h.down.hangUp()
}

// relayAcks ends at the last packet's ack, or when the pipeline has failed.
func (h *hop) relayAcks() {
	var ack packet.Ack
	for patience := h.timeout; ; {
		h.down.Expect(patience)
		err := h.down.In.ReadAck(&ack)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			if patience = h.patience(); patience > 0 {
				continue
			}
		}
		if err == nil && ack.FirstFailure() >= 0 {
			h.relayFailure(&ack)
			return
		}
		last := false
		if err == nil {
			last, err = h.markAnswered(&ack)
		}
		if err != nil {
			h.blameNext(err, wire.Status_ERROR)
		}
		if err != nil || last {
			return
		}
		patience = h.timeout
	}
}

// patience is how much longer the next DataNode may be silent.
func (h *hop) patience() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.answered == len(h.unacked) {
		return h.timeout
	}
	return h.timeout - time.Since(h.unacked[h.answered].sent)
}

func (h *hop) markAnswered(ack *packet.Ack) (last bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.answered == len(h.unacked) || h.unacked[h.answered].seqno != ack.Seqno || len(ack.Replies) != len(h.success.Replies)-1 {
		return false, fmt.Errorf("%w: an unexpected ack of packet %d with %d replies", packet.ErrMalformed, ack.Seqno, len(ack.Replies))
	}
	p := &h.unacked[h.answered]
	h.answered++
	p.waited, last = time.Since(p.sent), p.last
	if h.down.In.Buffered() == 0 || last {
		h.observe(p.waited - time.Duration(ack.Elapsed))
		h.acknowledge()
	}
	return last, nil
}

// observe takes the time that the next DataNode itself spent on a packet.
func (h *hop) observe(took time.Duration) {
	options := &h.service.options
	h.service.peers.Observe(h.next, max(0, took))
	if took > options.SlowIO {
		options.Log.Warn("slow write to the next DataNode", "block", h.block, "peer", h.down.RemoteAddr(), "took", took)
	}
}

func (h *hop) relayFailure(ack *packet.Ack) {
	if ack.Replies[0] == wire.Status_ERROR_CHECKSUM {
		// The packet was sound when it came here. A plain error keeps the DataNode before from blaming itself in turn.
		h.fail(fmt.Errorf("a packet was damaged on its way to %v", h.down.RemoteAddr()), wire.Status_ERROR)
		return
	}
	h.blameNext(fmt.Errorf("the rest of the pipeline replied %v", ack.Replies), ack.Replies...)
}

// blameNext passes a failure up, unless the next DataNode merely gave up on this one, which had stalled.
func (h *hop) blameNext(cause error, replies ...wire.Status) {
	cause = fmt.Errorf("writing to %v: %w", h.down.RemoteAddr(), cause)
	h.mu.Lock()
	starved := h.answered == len(h.unacked) && time.Since(h.forwarded) >= h.service.options.Timeout/10*9
	h.mu.Unlock()
	if starved {
		h.fail(cause, wire.Status_ERROR)
		return
	}
	h.fail(cause, append([]wire.Status{wire.Status_SUCCESS}, replies...)...)
}
