package namespace_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

func TestAFoldersSnapshotsAreCapped(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 65,536 snapshots")
	}
	w := newWorld(t)
	w.do("mkdir /d", "allow /d")
	txid := w.tree.View().Txid()
	w.caller.Call = edit.CallID{}
	for i := range namespace.MaxSnapshots {
		txid++
		if _, _, err := w.tree.Apply(txid, must(w.tree.CreateSnapshot(&w.caller, "/d", strconv.Itoa(i)))); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := w.tree.CreateSnapshot(&w.caller, "/d", "more"); err == nil || !strings.Contains(err.Error(), "quota is 65536") {
		t.Errorf("got %v", err)
	}
}
