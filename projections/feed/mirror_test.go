package feed

import (
	"slices"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/feed/change"
)

func TestAnImageIsDueByCountOrByAge(t *testing.T) {
	for pace, want := range map[time.Duration][]uint64{time.Second: {5, 10}, savePeriod / 3: {3, 6, 9}} {
		m := newMirror(namespace.Empty(reader.User, "staff"), 5, func(*change.Change) error { return nil })
		var due []uint64
		for txid := range journal.Txid(12) {
			caller := namespace.Caller{User: reader.User, Time: 1 + int64(txid)*pace.Milliseconds()}
			e, err := m.tree.SetQuota(&caller, "/", 100+int64(txid), edit.NoLimit)
			if err == nil {
				err = m.apply(journal.Record{Txid: txid + 1, Data: e.Encode(nil)})
			}
			if err != nil {
				t.Fatal(err)
			}
			if m.resumable != nil {
				due, m.resumable = append(due, m.resumable.Txid()), nil
			}
		}
		if !slices.Equal(due, want) {
			t.Errorf("with an edit each %v, images are due at %v, want %v", pace, due, want)
		}
	}
}
