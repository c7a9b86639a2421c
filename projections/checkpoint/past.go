package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
)

// ErrForgotten means that a moment is older than all that is retained.
var ErrForgotten = errors.New("that moment has been purged")

// A Moment is the state after a txid or, if Time is set, just before the first edit that is later.
type Moment struct {
	Txid uint64
	Time time.Time
}

// An offer is an image that a NameNode has.
type offer struct {
	Image
	from peer
}

// At rebuilds the namespace as of a moment, from an image of one of the NameNodes, and the log.
func At(ctx context.Context, log *journal.Log, nameNodes NameNodes, at Moment) (*namespace.View, error) {
	status, err := log.Status(ctx)
	if err != nil {
		return nil, err
	}
	if at.Time.IsZero() && at.Txid > uint64(status.Committed) {
		return nil, fmt.Errorf("txid %d has not happened: the newest is %d", at.Txid, status.Committed)
	}
	offers, err := offersOf(ctx, nameNodes, status)
	if err != nil {
		return nil, err
	}
	oldest := offers[0]
	if offers = slices.DeleteFunc(offers, func(o offer) bool { return !at.follows(o.Image) }); len(offers) == 0 {
		// An image may have been saved long after its last edit, so the log has the last word.
		since, err := validSince(ctx, log, oldest)
		if err != nil {
			return nil, err
		}
		if at.Time.IsZero() || at.Time.Before(since) {
			return nil, fmt.Errorf("%w: the oldest kept is txid %d, at %s", ErrForgotten, oldest.Txid, since.Format(time.RFC3339Nano))
		}
		offers = []offer{oldest}
	}
	var faults error
	for _, o := range slices.Backward(offers) {
		view, err := o.load(ctx, nameNodes)
		if err == nil {
			return replayTo(ctx, log, view, at)
		}
		faults = errors.Join(faults, err)
	}
	return nil, faults
}

func (m Moment) follows(image Image) bool {
	if m.Time.IsZero() {
		return image.Txid <= m.Txid
	}
	return !image.Saved.After(m.Time)
}

// offersOf lists the images that the log continues, oldest first.
func offersOf(ctx context.Context, nameNodes NameNodes, status journal.Status) (offers []offer, err error) {
	peers, err := nameNodes.survey(ctx)
	for _, p := range peers {
		for _, image := range p.Images {
			if p.Identity.String() == status.Identity && image.Txid+1 >= uint64(status.First) {
				offers = append(offers, offer{image, p})
			}
		}
	}
	if len(offers) == 0 {
		return nil, errors.Join(fmt.Errorf("none of the NameNodes %v offers an image that the log continues", nameNodes.Addresses), err)
	}
	slices.SortFunc(offers, func(a, b offer) int { return cmp.Or(cmp.Compare(a.Txid, b.Txid), a.Saved.Compare(b.Saved)) })
	return offers, nil
}

// validSince returns the earliest time that an image and the log are known to cover.
func validSince(ctx context.Context, log *journal.Log, o offer) (time.Time, error) {
	if o.Txid == 0 {
		return time.UnixMilli(o.from.Identity.Created), nil
	}
	for batch, err := range log.Tail(ctx, journal.Txid(o.Txid+1)) {
		if err != nil {
			return time.Time{}, err
		}
		if at := slices.IndexFunc(batch.Records, func(r journal.Record) bool { return !r.Marker }); at >= 0 {
			made, err := timeOf(batch.Records[at])
			return slices.MinFunc([]time.Time{made, o.Saved}, time.Time.Compare), err
		}
	}
	return o.Saved, nil
}

func timeOf(record journal.Record) (time.Time, error) {
	e, err := edit.Decode(record.Data)
	if err != nil {
		return time.Time{}, fmt.Errorf("txid %d: %w", record.Txid, err)
	}
	return time.UnixMilli(e.Time), nil
}

func (o offer) load(ctx context.Context, nameNodes NameNodes) (*namespace.View, error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(nameNodes.image(ctx, o.from.Address, o.Txid, false)(w)) }()
	_, view, err := image.Load(r)
	return view, err
}

func replayTo(ctx context.Context, log *journal.Log, from *namespace.View, at Moment) (*namespace.View, error) {
	tree := from.Fork(namespace.Options{NoPermissions: true})
	for batch, err := range log.Tail(ctx, journal.Txid(from.Txid()+1)) {
		if err != nil {
			return nil, err
		}
		for _, record := range batch.Records {
			beyond := at.Time.IsZero() && uint64(record.Txid) > at.Txid
			if !at.Time.IsZero() && !record.Marker {
				made, err := timeOf(record)
				if err != nil {
					return nil, err
				}
				beyond = made.After(at.Time)
			}
			if beyond {
				return tree.View(), nil
			}
			if _, err := Replay(tree, record); err != nil {
				return nil, err
			}
		}
	}
	return tree.View(), nil
}
