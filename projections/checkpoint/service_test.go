package checkpoint

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestCheckpointIsDueByCountOrByTime(t *testing.T) {
	n := newActive(t, startJournal(t))
	n.write(3).check().wantImages(0)
	n.write(1).check().wantImages(0, 5)
	n.clock.Advance(2 * time.Hour)
	n.check().wantImages(0, 5) // Nothing has happened since.
	n.write(1).check().wantImages(5, 6)
	n.clock.Advance(59 * time.Minute)
	n.write(1).check().wantImages(5, 6)

	service := n.service.Load()
	if must(service.SaveNow(t.Context(), time.Hour, 2)) || !must(service.SaveNow(t.Context(), time.Hour, 1)) {
		t.Fatal("SaveNow misjudges one record after 59 minutes")
	}
	n.wantImages(6, 7)
}

func TestLogRollsOnlyWithEnoughRecords(t *testing.T) {
	n := newActive(t, startJournal(t))
	for _, step := range []struct {
		write int
		at    uint64
		want  []uint64
	}{{1, 3, nil}, {1, 3, []uint64{3}}, {0, 1, []uint64{3}}, {1, 1, []uint64{3, 4}}} {
		ok(t, n.write(step.write).service.Load().rollAt(step.at)(t.Context()))
		if got := finalizedEnds(must(n.storage.log.Status(t.Context())).Segments); !slices.Equal(got, step.want) {
			t.Fatalf("after %+v the segments end at %v", step, got)
		}
	}
}

func TestCopiesOfEditsFollowTheLogAcrossRestarts(t *testing.T) {
	n := newActive(t, startJournal(t))
	n.write(2).copyEdits().write(1)
	must(n.Roll(t.Context()))
	n.write(2).copyEdits().reboot()
	live := n.mustStart().lead().write(1).View()
	n.stop()
	for _, root := range n.options.EditDirs {
		files := must(n.shelf(root).edits())
		var ranges []string
		for _, file := range files {
			ranges = append(ranges, fmt.Sprint(file.first, "-", file.last))
		}
		r := newReplay(emptyView)
		wantError(t, r.applyFiles(n.disk, files), "has txid 9")
		if want := []string{"1-4", "5-6", "7-0"}; !slices.Equal(ranges, want) || r.view.Digest() != live.Digest() {
			t.Fatalf("%s has the segments %v, want %v, which replay to the live state", root, ranges, want)
		}
	}
}

func TestDiskUseLevelsOff(t *testing.T) {
	n := newActive(t, startJournal(t))
	var files []int
	for range 8 {
		n.write(5).check().copyEdits()
		files = append(files, len(must(n.shelf("/a").names()))+len(must(n.storage.log.Status(t.Context())).Segments))
	}
	if slices.Max(files[3:]) > files[2] {
		t.Fatalf("the number of files went %v", files)
	}
	n.wantImages(36, 41)
	n.wantLogFrom(37)
}

// J5: one NameNode is down. Checkpoints still reach the others, once.
func TestOneStandbyCheckpointsForAll(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 4)
	active, down, first, second := nodes[0], nodes[1], nodes[2], nodes[3]
	down.crash()
	active.write(5).check().wantImages(0)
	second.check().wantImages(0)
	first.check().wantImages(0, 6)
	if ends := finalizedEnds(must(active.storage.log.Status(t.Context())).Segments); !slices.Equal(ends, []uint64{6}) {
		t.Fatalf("the checkpoint left segments that end at %v", ends)
	}
	for _, n := range []*nameNode{active, second} {
		n.check().wantImages(0, 6)
		steps := n.disk.Steps()
		if n.check(); n.disk.Steps() != steps {
			t.Fatal("a check with nothing new wrote to the disk")
		}
	}
}

func TestActiveCheckpointsWhenTheStandbyDoesNot(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 2)
	active, standby := nodes[0], nodes[1]
	active.write(5).check().wantImages(0)
	active.clock.Advance(4 * time.Minute)
	active.check().wantImages(0, 6)
	standby.crash()
	active.write(5).check().wantImages(6, 11)
}

// J5: the log is kept for an absent standby for as long as its images would be. After that it rejoins by fetching one.
func TestStandbyRejoinsFromBehindThePurge(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 2)
	active, standby := nodes[0], nodes[1]
	active.check()
	standby.stop()
	active.write(5).check().write(5).check().wantImages(6, 11)
	active.wantLogFrom(1)
	active.write(5).check().wantLogFrom(12)

	active.service.Swap(nil).stop()
	wantError(t, standby.start(), "txids 1 to 11 are missing", active.options.Self)
	active.service.Store(active.storage.Start(active))
	active.write(1)
	standby.mustStart().wantState(active.View())
	standby.wantImages(0, 16)
}

// J4: an image is saved and fetched for the same txid at once.
func TestSaveAndFetchOfOneTxid(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 2)
	active, standby := nodes[0], nodes[1]
	for _, previous := range []uint64{0, 6, 11} {
		txid := active.write(5).View().Txid()
		standby.check()
		storage, peers := active.storage, active.storage.ownPeers(t.Context())
		var both sync.WaitGroup
		both.Go(func() { must(storage.fetchNewer(t.Context(), peers, txid, false)) })
		both.Go(func() { must(active.service.Load().SaveNow(t.Context(), 0, 0)) })
		both.Wait()
		active.wantImages(previous, txid)
		active.wantWholeImages()
	}
}

func TestRetentionKeepsWhatItPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ends := rapid.SliceOfDistinct(rapid.Uint64Range(1, 60), rapid.ID).Draw(t, "ends")
		slices.Sort(ends)
		r := Retention{ExtraEdits: rapid.Uint64Range(0, 70).Draw(t, "edits"), ExtraSegments: rapid.IntRange(0, 8).Draw(t, "segments")}
		covered := rapid.Uint64Range(0, 70).Draw(t, "covered")
		from := r.keepFrom(covered, ends)
		extra := 0 // Segments that the image makes needless, newest first.
		for _, end := range slices.Backward(ends) {
			if end <= covered {
				extra++
			}
			if want := end > covered || end+r.ExtraEdits > covered && extra <= r.ExtraSegments; want != (end >= from) {
				t.Fatalf("keeps from %d, so the segment that ends at %d is kept: %t", from, end, !want)
			}
		}
	})
}
