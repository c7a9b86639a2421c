package namenode

import (
	"fmt"
	"testing"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// N6: a NameNode that is behind gets a large delete and all of its reclaiming in one batch of a few small records.
func TestALargeDeleteIsReplayedInBoundedSteps(t *testing.T) {
	const files = 4 * maxUnpublishedChanges
	options := namespace.DefaultOptions()
	options.Superuser = "root"
	active, caller := namespace.Empty("root", "supergroup").Fork(options), &namespace.Caller{User: "root"}
	var records []journal.Record
	txid := uint64(0)
	commit := func(e *edit.Edit, err error) {
		t.Helper()
		if txid++; err == nil {
			_, _, err = active.Apply(txid, e)
		}
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, journal.Record{Txid: journal.Txid(txid), Data: e.Encode(nil)})
	}
	for i := range files {
		file := namespace.Handle{Path: fmt.Sprint("/big/", i), Holder: "writer"}
		commit(active.Create(caller, namespace.CreateRequest{
			Path: file.Path, Lease: edit.Lease{Holder: file.Holder}, Replication: 1, BlockSize: 1 << 20, Create: true, CreateParents: true,
		}))
		commit(active.AddBlock(caller, file, edit.Block{}, []edit.NodeID{{1}}))
	}
	follower := active.View().Fork(options)
	records = nil
	commit(active.Delete(caller, "/big", true, namespace.Clearance{}))
	for active.View().Totals().Unreclaimed > 0 {
		commit(active.Reclaim(caller, namespace.Retention{}), nil)
	}

	var published *namespace.View
	gone := 0
	err := replay(follower, records, func(view *namespace.View, changes []edit.BlockChange) {
		if len(changes) >= 2*maxUnpublishedChanges {
			t.Errorf("one step has %d changes", len(changes))
		}
		for file := range view.OpenFiles(0) {
			t.Fatalf("at txid %d there is a lease on %+v", view.Txid(), file)
		}
		for _, change := range changes {
			if change.State == edit.BlockGone {
				gone++
			}
		}
		published = view
	})
	if err != nil || gone != files || published.Digest() != active.View().Digest() {
		t.Fatalf("%d of %d blocks are gone by txid %d of %d: %v", gone, files, published.Txid(), txid, err)
	}
}
