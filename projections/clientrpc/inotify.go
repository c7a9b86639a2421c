package clientrpc

import (
	"context"
	"errors"
	"fmt"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// maxPolledRecords bounds the records that one poll reads, since most may give no event.
const maxPolledRecords = 100_000

func getCurrentEditLogTxid(_ *call, view *namespace.View, _ *wire.GetCurrentEditLogTxidRequest) (*wire.GetCurrentEditLogTxidResponse, error) {
	return wire.GetCurrentEditLogTxidResponse_builder{Txid: new(int64(view.Txid()))}.Build(), nil
}

// getEditsFromTxid goes no further than this NameNode has applied, so that a client can read what it is told of.
func getEditsFromTxid(c *call, view *namespace.View, r *wire.GetEditsFromTxidRequest) (*wire.GetEditsFromTxidResponse, error) {
	list := wire.EventsList_builder{FirstTxid: new(int64(-1)), LastTxid: new(int64(-1)), SyncTxid: new(int64(view.Txid()))}.Build()
	var err error
	if from := max(r.GetTxid(), 1); from <= list.GetSyncTxid() {
		err = c.poll(c.Context(), list, journal.Txid(from))
	}
	if errors.Is(err, journal.ErrPurged) {
		// The client sees the gap before the first txid, and throws MissingEventsException.
		err = c.poll(c.Context(), list, 0)
	}
	return wire.GetEditsFromTxidResponse_builder{EventsList: list}.Build(), err
}

func (s *service) poll(ctx context.Context, list *wire.EventsList, from journal.Txid) error {
	total := 0
	for batch, err := range s.node.Journal().Tail(ctx, from) {
		if err != nil && list.GetFirstTxid() < 0 {
			return err
		}
		for _, record := range batch.Records {
			txid := int64(record.Txid)
			if txid > list.GetSyncTxid() {
				return nil
			}
			events, err := eventsIn(record)
			if err != nil {
				return fmt.Errorf("txid %d: %w", txid, err)
			}
			if list.SetLastTxid(txid); list.GetFirstTxid() < 0 {
				list.SetFirstTxid(txid)
			}
			if total += len(events); len(events) > 0 {
				list.SetBatch(append(list.GetBatch(), wire.EventBatch_builder{Txid: &txid, Events: events}.Build()))
			}
			if txid == list.GetSyncTxid() || total >= s.options.EventLimit || txid-list.GetFirstTxid() >= maxPolledRecords {
				return nil
			}
		}
	}
	return nil
}

func eventsIn(record journal.Record) ([]*wire.Event, error) {
	if record.Marker {
		return nil, nil
	}
	e, err := edit.Decode(record.Data)
	if err != nil {
		return nil, err
	}
	events := eventList{Edit: e}
	events.translate()
	return events.list, events.err
}
