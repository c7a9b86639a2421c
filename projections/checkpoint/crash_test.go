package checkpoint

import (
	"fmt"
	"testing"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/image"
)

// atEveryStep cuts the power at each disk step of work in turn. After the reboot, verify holds the NameNode to its promise.
func atEveryStep(t *testing.T, scene func(t *testing.T, seed uint64) (n *nameNode, work, verify func())) {
	cut := 0
	for finished := false; !finished && !t.Failed(); cut++ {
		t.Run(fmt.Sprint("step ", cut), func(t *testing.T) {
			n, work, verify := scene(t, uint64(cut))
			n.disk.LosePowerAt(n.disk.Steps() + cut)
			work()
			_, err := n.disk.Stat("/")
			finished = err == nil
			n.reboot()
			verify()
		})
	}
	if cut < 10 {
		t.Errorf("the work took only %d steps", cut)
	}
}

func (n *nameNode) seedDisk(seed uint64) *nameNode {
	n.disk = disk.NewMemory(seed)
	n.options.Disk = n.disk
	return n
}

// wantWholeImages fails if anything that looks like an image is not one.
func (n *nameNode) wantWholeImages() {
	n.t.Helper()
	for _, c := range must(n.storage.copies()) {
		ok(n.t, c.folder.read(n.storage.identity, c.txid, image.Verify))
	}
	n.storage.bad.Range(func(c, _ any) bool {
		n.t.Fatalf("the image of txid %d is bad", c.(imageCopy).txid)
		return false
	})
}

// J4: a format is killed halfway.
func TestPowerLossDuringFormat(t *testing.T) {
	j := startJournal(t)
	atEveryStep(t, func(t *testing.T, seed uint64) (*nameNode, func(), func()) {
		n := newNameNode(t, j.newURI()).seedDisk(seed)
		var failure error
		return n, func() { failure = n.format(false) }, func() {
			if !must(Formatted(n.options)) {
				if failure == nil {
					t.Fatal("an acknowledged format is gone")
				}
				ok(t, n.format(false))
			}
			n.mustStart().wantState(emptyView)
			n.lead().write(1).check().wantWholeImages()
			n.wantImages(0)
		}
	})
}

// J4: the old file system stays whole until the new one is.
func TestPowerLossDuringForcedFormat(t *testing.T) {
	j := startJournal(t)
	atEveryStep(t, func(t *testing.T, seed uint64) (*nameNode, func(), func()) {
		n := newNameNode(t, j.newURI()).seedDisk(seed)
		ok(t, n.format(false))
		old, before := n.mustStart().lead().write(2).View(), n.storage.Identity()
		n.stop()
		return n, func() { _ = n.format(true) }, func() {
			if n.mustStart().storage.Identity() == before {
				n.wantState(old)
			} else {
				n.wantState(emptyView)
			}
		}
	})
}

// J4, J5: a checkpoint, the copying of edits, and the purge of an image, of copied edits and of the log.
func TestPowerLossDuringCheckpointAndPurge(t *testing.T) {
	j := startJournal(t)
	atEveryStep(t, func(t *testing.T, seed uint64) (*nameNode, func(), func()) {
		n := newNameNode(t, j.newURI()).seedDisk(seed)
		ok(t, n.format(false))
		acknowledged := n.mustStart().lead().write(1).save().copyEdits().write(5).View()
		service := n.service.Load()
		return n, func() {
				_ = service.copyEdits(t.Context())
				_ = service.check(t.Context())
			}, func() {
				n.mustStart().wantState(acknowledged)
				n.wantWholeImages()
				n.lead().write(5).copyEdits().check().wantWholeImages()
				if status := n.service.Load().Status(); status.Pending > 0 || status.FailedFolders != nil {
					t.Fatalf("the next checkpoint left %+v", status)
				}
			}
	})
}

// J4: the power fails while the active takes over a standby's image.
func TestPowerLossDuringTransfer(t *testing.T) {
	j := startJournal(t)
	atEveryStep(t, func(t *testing.T, _ uint64) (*nameNode, func(), func()) {
		nodes := newGroup(t, j, 2)
		active, standby := nodes[0], nodes[1]
		acknowledged := active.write(5).View()
		standby.check()
		return active, func() { _ = active.service.Load().check(t.Context()) }, func() {
			active.mustStart().wantState(acknowledged)
			active.check().wantWholeImages()
			if got := active.service.Load().Status().ImageTxid; got != acknowledged.Txid() {
				t.Fatalf("the newest image is of txid %d", got)
			}
		}
	})
}

func TestPowerLossDuringRecovery(t *testing.T) {
	j := startJournal(t)
	agree := func(Findings) bool { return true }
	atEveryStep(t, func(t *testing.T, seed uint64) (*nameNode, func(), func()) {
		n := newNameNode(t, j.newURI()).seedDisk(seed)
		n.options.NameDirs, n.options.EditDirs = []string{"/a"}, nil
		ok(t, n.format(false))
		good := n.mustStart().lead().write(2).View()
		must(n.writer.Append(t.Context(), []byte("no edit")))
		n.crash()
		return n, func() { _, _ = Recover(t.Context(), n.options, agree) }, func() {
			if _, err := Recover(t.Context(), n.options, agree); err != nil {
				t.Fatal(err)
			}
			if got := n.mustStart().View(); got.Totals() != good.Totals() {
				t.Fatalf("recovered %+v, want %+v", got.Totals(), good.Totals())
			}
		}
	})
}
