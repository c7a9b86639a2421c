package checkpoint

import (
	"errors"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace"
)

func (n *nameNode) keepHistory(h History) *nameNode {
	n.service.Load().options.History = h
	return n
}

func (n *nameNode) at(moment Moment) (*namespace.View, error) {
	return At(n.t.Context(), n.storage.log, NameNodes{Addresses: append([]string{n.options.Self}, n.options.Peers...), Timeout: time.Minute}, moment)
}

// Through two days of hourly checkpoints, every moment of the last day reads back as it was, from few images.
func TestHistoryCoversItsWindow(t *testing.T) {
	n := newGroup(t, startJournal(t), 1)[0].keepHistory(Defaults().History)
	var views []*namespace.View
	var times []time.Time
	for range 48 {
		n.clock.Advance(20 * time.Minute)
		views, times = append(views, n.write(1).View()), append(times, n.clock.Now())
		n.clock.Advance(20 * time.Minute)
		n.write(1).clock.Advance(20 * time.Minute)
		n.check()
	}
	for i := 24; i < len(views); i++ {
		for _, moment := range []Moment{{Txid: views[i].Txid()}, {Time: times[i]}, {Time: times[i].Add(19 * time.Minute)}} {
			if got, err := n.at(moment); err != nil || got.Digest() != views[i].Digest() {
				t.Fatalf("at %+v: %v, or not the state at txid %d", moment, err, views[i].Txid())
			}
		}
	}
	images := must(n.storage.images())
	if len(images) > historySteps+3 {
		t.Errorf("keeps the images %v", images)
	}
	n.wantLogFrom(journal.Txid(images[0] + 1))
	for _, moment := range []Moment{{Txid: views[20].Txid()}, {Time: times[20]}} {
		_, err := n.at(moment)
		if !errors.Is(err, ErrForgotten) {
			t.Fatalf("at %+v: %v", moment, err)
		}
		wantError(t, err, "the oldest kept is txid 49")
	}
	_, err := n.at(Moment{Txid: 999})
	wantError(t, err, "the newest is 97")
}

func TestHistoryStaysWithinItsBytes(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	status := journal.Status{First: 1}
	var images []Image
	for i := range uint64(6) {
		images = append(images, Image{Txid: 10 * i, Saved: now, Bytes: 50})
		status.Segments = append(status.Segments, journal.Segment{Last: journal.Txid(10*i + 10), Bytes: 100})
	}
	// From image 20 on there are 400 bytes of log, and two images besides the recent two.
	for limit, want := range map[int64]int{800: 6, 799: 5, 500: 4, 499: 3, 100: 1, 99: 0} {
		if kept := (History{Window: time.Hour, MaxBytes: limit}).keep(now, images, 2, status); len(kept) != want {
			t.Errorf("within %d bytes it keeps %v", limit, kept)
		}
	}
}

func TestActiveKeepsTheLogForAnothersHistory(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 2)
	active, standby := nodes[0], nodes[1].keepHistory(Defaults().History)
	early := active.write(1).View()
	for range 4 {
		active.write(5)
		standby.check()
		active.check()
	}
	active.wantImages(17, 22)
	if got, err := active.at(Moment{Txid: early.Txid()}); err != nil || got.Digest() != early.Digest() {
		t.Fatalf("txid %d: %v, or another state", early.Txid(), err)
	}
	standby.keepHistory(History{}).check()
	active.check().wantLogFrom(18)
}
