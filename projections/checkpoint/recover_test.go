package checkpoint

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
)

// recover gives the answer to the question, and returns what was found, or nil if nothing was asked.
func (n *nameNode) recover(answer bool) (found *Findings) {
	n.t.Helper()
	changed, err := Recover(n.t.Context(), n.options, func(f Findings) bool {
		found = &f
		return answer
	})
	if err != nil || changed != (answer && found != nil) {
		n.t.Fatalf("Recover gave %t, %v", changed, err)
	}
	return found
}

func TestRecoverLeavesAWholeHistoryAlone(t *testing.T) {
	n := newActive(t, startJournal(t))
	id := n.write(2).storage.Identity()
	n.stop()
	if found := n.recover(true); found != nil || n.mustStart().storage.Identity() != id {
		t.Fatalf("found %+v", found)
	}
}

func TestRecoverSaysWhatWouldBeLostAndKeepsACopy(t *testing.T) {
	n := newActive(t, startJournal(t))
	good, id := n.write(2).View(), n.storage.Identity()
	must(n.writer.Append(t.Context(), []byte("no edit")))
	must(n.writer.Append(t.Context(), []byte("after it")))
	n.crash()

	found := n.recover(false)
	if found == nil || found.Reached != 3 || found.Known < 5 || found.LogGone {
		t.Fatalf("found %+v", found)
	}
	wantError(t, found.Cause, "txid 4")
	if same, _, _ := n.shelf("/a").identity(); same != id {
		t.Fatal("a declined recovery changed the folder")
	}

	n.recover(true)
	n.mustStart().wantState(good)
	if got := n.lead().write(1).storage.Identity(); got.ClusterID != id.ClusterID || got.PoolID != id.PoolID || got == id {
		t.Fatalf("%v became %v", id, got)
	}
	r := newReplay(emptyView)
	wantError(t, r.applyFiles(n.disk, must(shelf{n.disk, "/a/previous.1/" + salvageName}.edits())), "txid 4")
	if r.known < 5 {
		t.Fatalf("the copy of the old log ends at txid %d", r.known)
	}
}

func TestRecoverRebuildsALostLogFromTheCopies(t *testing.T) {
	j := startJournal(t)
	n := newActive(t, j)
	n.write(2)
	must(n.Roll(t.Context()))
	live := n.write(2).View()
	n.stop()
	n.options.JournalURI = j.newURI()
	n.flip(must(n.shelf("/a").edits())[0].path) // The other folder has it.
	if found := n.recover(true); !found.LogGone || found.Reached != 5 || found.Known != 5 {
		t.Fatalf("found %+v", found)
	}
	n.mustStart().wantState(live)
}

func TestRecoverRefusesBesideARunningNameNode(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 2)
	nodes[1].stop()
	nodes[1].options.Journal.Lease = 200 * time.Millisecond
	_, err := Recover(t.Context(), nodes[1].options, func(Findings) bool { return true })
	wantError(t, err, "stop every NameNode")
	nodes[0].write(1)
}

func TestInitializeSharedEditsCarriesEveryEdit(t *testing.T) {
	j := startJournal(t)
	n := newActive(t, j)
	live := n.write(2).check().write(1).View()
	n.crash() // The copies of the edits are behind.
	former := n.options.JournalURI
	n.options.JournalURI = j.newURI()
	_, err := InitializeSharedEdits(t.Context(), n.options, "", false)
	wantError(t, err, "txids 1 to 3 would be lost")

	must(InitializeSharedEdits(t.Context(), n.options, former, false))
	if got := n.mustStart().lead().View(); got.Totals() != live.Totals() {
		t.Fatalf("the new history has %+v, want %+v", got.Totals(), live.Totals())
	}
	n.stop()
	if _, err := InitializeSharedEdits(t.Context(), n.options, "", false); !errors.Is(err, ErrHoldsData) {
		t.Fatalf("a second run gave %v", err)
	}
}

// The inner journal's folder stays after the move, and must not hide the edits that the shared log has had since.
func TestInitializeSharedEditsAgainKeepsTheSharedLogsEdits(t *testing.T) {
	j := startJournal(t)
	n := newActive(t, j)
	n.write(1).stop()
	former := n.options.JournalURI
	n.options.JournalURI = j.newURI()
	must(InitializeSharedEdits(t.Context(), n.options, former, false))
	live := n.mustStart().lead().write(2).View()
	n.crash()
	must(InitializeSharedEdits(t.Context(), n.options, former, true))
	if got := n.mustStart().View(); got.Totals() != live.Totals() {
		t.Fatalf("the new history has %+v, want %+v", got.Totals(), live.Totals())
	}
}

// The JournalNodes failed while the log was replaced. What is left there stays, and the salvaged edits are enough.
func TestRecoverGoesOnOnceAHalfReplacedLogIsMovedAway(t *testing.T) {
	j := startJournal(t)
	n := newActive(t, j)
	good := n.write(2).View()
	must(n.writer.Append(t.Context(), []byte("no edit")))
	n.crash()
	interrupted, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if _, err := Recover(interrupted, n.options, func(Findings) bool { interrupt(); return true }); err == nil {
		t.Fatal("the recovery was not interrupted")
	}
	ok(t, journal.Create(t.Context(), n.options.JournalURI, journal.Options{Secret: secret, Identity: "remains"}, journal.CreateOptions{Force: true}))
	_, err := Recover(t.Context(), n.options, func(Findings) bool { return true })
	wantError(t, err, "move that log's folder away")

	n.options.JournalURI = j.newURI()
	n.recover(true)
	if got := n.mustStart().View(); got.Totals() != good.Totals() {
		t.Fatalf("recovered %+v, want %+v", got.Totals(), good.Totals())
	}
}

func TestRestoreStartsANewHistoryOfTheSameCluster(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 2)
	active, standby := nodes[0], nodes[1]
	saved, id, epoch := active.write(2).save().View(), active.storage.Identity(), active.writer.Epoch()
	_, backup, err := fetch(t.Context(), active.options.Self, time.Minute)
	ok(t, errors.Join(err, disk.WriteFile(active.disk, "/backup", backup), disk.WriteFile(active.disk, "/cut", backup[:len(backup)-1])))
	active.write(3).stop()
	standby.stop()

	if _, err := Restore(t.Context(), active.options, "/backup", false); !errors.Is(err, ErrHoldsData) {
		t.Fatalf("an unforced restore gave %v", err)
	}
	_, err = Restore(t.Context(), active.options, "/cut", true)
	wantError(t, err, "/cut", "corrupt image")
	must(Restore(t.Context(), active.options, "/backup", true))
	active.mustStart().wantState(saved)
	if got := active.lead().write(1).storage.Identity(); got.ClusterID != id.ClusterID || got.PoolID != id.PoolID || active.writer.Epoch() <= epoch {
		t.Fatalf("%v at epoch %d became %v at epoch %d", id, epoch, got, active.writer.Epoch())
	}

	if err := standby.start(); !errors.Is(err, journal.ErrWrongLog) {
		t.Fatalf("a standby of the old history gave %v", err)
	}
	must(Bootstrap(t.Context(), standby.options, true))
	standby.mustStart().wantState(active.View())
}
