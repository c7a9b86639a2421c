package namespace_test

import (
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
)

func TestADeletionDatedAheadDoesNotHoldUpReclaimingForEver(t *testing.T) {
	w := newWorld(t)
	w.do("put /a 10", "put /b 10", "wait 1000h", "rm /a", "wait -1000h", "rm /b", "wait 2h")
	view, keep := w.tree.View(), namespace.Retention{Window: time.Hour, Grace: time.Hour}
	if view.ReclaimDue(keep, w.caller.Time) {
		t.Error("by the wall clock alone, the oldest deletion cannot be due")
	}
	if keep.Overdue = view.Txid() - 1; !view.ReclaimDue(keep, w.caller.Time) {
		t.Error("an overdue deletion is still held")
	}
}
