package store

import (
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

func volumes(tolerated int, paths ...string) func(*Options) {
	return func(o *Options) { o.Volumes, o.FailuresTolerated = paths, tolerated }
}

func breakVolume(d *disk.Memory, prefix string) {
	d.SetFault(func(_ disk.Op, path string) error {
		if strings.HasPrefix(path, prefix) {
			return syscall.EIO
		}
		return nil
	})
}

// P12: writers that race for the last space never overbook it, all that were let in can finish, and every ending
// gives the space back.
func TestSpaceIsReservedAndReleased(t *testing.T) {
	const reserved = blockSize
	f := start(t, disk.NewMemory(1), func(o *Options) { o.Reserved = reserved })
	f.disk.SetCapacity(reserved + 4*blockSize + 1000) // Room for four blocks, but for the checksums of only three.
	empty := f.Volumes()[0].Remaining
	var admitted atomic.Int32
	var racers sync.WaitGroup
	writers := make([]*Writer, 20)
	for i := range writers {
		racers.Go(func() {
			var err error
			if writers[i], err = f.Create(t.Context(), writeOf(id+edit.BlockID(i), 1)); err == nil {
				admitted.Add(1)
			} else if !strings.Contains(err.Error(), "out of space") {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if n := admitted.Load(); n < 1 || n > 3 {
		t.Fatalf("%d writers were let in", n)
	}
	for i, w := range writers {
		if w != nil {
			must(t, put(w, 0, blockSize>>(i%2)))
			w.Close()
		}
	}
	abandoned, err := f.Receive(Write{Block: edit.Block{ID: id + 99, Length: 1000}, Scheme: writeOf(id, 1).Scheme})
	must(t, err)
	must(t, put(abandoned, 0, 10))
	abandoned.Close()
	for _, r := range f.Replicas() {
		must(t, f.Delete(r))
	}
	if got := f.Volumes()[0]; got.Remaining != empty || got.Used != 0 {
		t.Fatalf("got %+v, want %d remaining", got, empty)
	}
}

// P12: a volume that something else fills still restarts, reads, recovers and deletes.
func TestFullVolumeKeepsServing(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	w := f.begin(writeOf(id, 1), 1000)
	f.disk.SetCapacity(footprint(1000) + 512 + 100)
	wantError(t, put(w, 512, 5000), ErrFull)
	w.Close()
	for range MaxStrikes {
		must(t, f.CheckVolumes())
	}
	f = f.restart()
	_, err := f.BeginRecovery(t.Context(), id, 2)
	must(t, err)
	must(t, f.FinishRecovery(t.Context(), edit.Block{ID: id, Stamp: 2, Length: 1000}))
	_, err = f.Reopen(t.Context(), writeOf(id, 3), Resume{2, 1000, 1000, true})
	wantError(t, err, ErrFull)
	must(t, f.Delete(f.sound()))
	f.wantReplicas()
}

func TestVolumePolicies(t *testing.T) {
	share := func(balance *Balance) (onB int) {
		f := start(t, disk.NewMemory(1), volumes(0, "/a", "/b"), func(o *Options) { o.Balance = balance })
		f.volumes[0].promised.Add(100 * blockSize)
		for i := range edit.BlockID(10) {
			if strings.HasPrefix(f.finished(id+i, 1).data, "/b") {
				onB++
			}
		}
		return onB
	}
	if turns, near, far := share(nil), share(&Balance{200 * blockSize, 1}), share(&Balance{blockSize, 1}); turns != 5 || near != 5 || far != 10 {
		t.Fatalf("the emptier volume got %d of 10 in turns, %d within the threshold, and %d past it", turns, near, far)
	}
}

func TestFailedVolume(t *testing.T) {
	two := volumes(1, "/a", "/b")
	f := start(t, disk.NewMemory(1), two)
	lost := f.finished(id, 1000).data[:2]
	breakVolume(f.disk, lost)
	for range MaxStrikes {
		must(t, f.CheckVolumes())
	}
	f.wantEvents(replicaOf(1, 1000, event.Finalized), replicaOf(1, 1000, event.Deleted))
	if _, err := f.BeginRecovery(t.Context(), id, 2); err == nil {
		t.Fatal("a failed volume was taken as proof that there is no replica")
	}
	for _, v := range f.Volumes() {
		if v.Failed != (v.Path == lost) {
			t.Errorf("got %+v", v)
		}
	}
	// The block returns to the other volume, and moves on. When the first comes back, the newer replica wins.
	w := f.begin(writeOf(id, 2), 2000)
	must(t, w.Finalize(false))
	w.Close()
	f.disk.SetFault(nil)
	f = f.restart(two)
	f.wantReplicas(replicaOf(2, 2000, event.Finalized))

	breakVolume(f.disk, "/")
	var err error
	for range MaxStrikes {
		err = f.CheckVolumes()
	}
	if err == nil || !strings.Contains(err.Error(), "dfs.datanode.failed.volumes.tolerated") {
		t.Fatalf("with no volume left: %v", err)
	}
}

// R4: a full report is of all volumes at once. Whichever step of their loading fails, it must not pass for whole while
// it lacks some of a working volume's replicas, and a later one has them all.
func TestAReportHasAllOfEveryWorkingVolume(t *testing.T) {
	const each = 3
	two := volumes(1, "/a", "/b")
	for step, reached := int32(1), true; reached; step++ {
		f := start(t, disk.NewMemory(1), two)
		for i := range edit.BlockID(2 * each) {
			f.finished(id+i<<8, 10) // Each in a folder of its own.
		}
		must(t, f.Close())
		var calls atomic.Int32
		f.disk.SetFault(func(_ disk.Op, path string) error {
			if strings.HasPrefix(path, "/b") && calls.Add(1) == step {
				return syscall.EIO
			}
			return nil
		})
		options := testOptions(f.disk)
		two(&options)
		s, err := Open(options)
		must(t, err)
		reached = calls.Load() >= step
		f.disk.SetFault(nil)
		want := 2 * each
		if s.Volumes()[1].Failed {
			want = each
		}
		if got := s.Replicas(); len(got) != want {
			t.Fatalf("step %d: %+v report %+v", step, s.Volumes(), got)
		}
		must(t, s.Close())
		if got := start(t, f.disk, two).Replicas(); len(got) != 2*each {
			t.Fatalf("step %d: the next start reports %+v", step, got)
		}
	}
}

func TestOpenRefusesWrongFolders(t *testing.T) {
	d := disk.NewMemory(1)
	mine := start(t, d)
	node := mine.Identity().Node
	open := func(change func(*Options)) error {
		options := testOptions(d)
		change(&options)
		s, err := Open(options)
		if err != nil {
			return err
		}
		if s.Identity().Node != node {
			t.Errorf("the node's id changed to %v", s.Identity().Node)
		}
		return s.Close()
	}
	wantError(t, open(volumes(1, "/a", "/new")), disk.ErrLocked)
	must(t, mine.Close())
	must(t, open(volumes(0, "/new", "/a")))

	must(t, start(t, d, volumes(0, "/other")).Close())
	wantError(t, open(volumes(1, "/a", "/other")), errForeign)
	must(t, disk.WriteFile(d, "/other/current/VERSION", []byte("storageType=DATA_NODE\nlayoutVersion=-57\n")))
	wantError(t, open(volumes(1, "/a", "/other")), errForeign)

	breakVolume(d, "/new")
	wantError(t, open(volumes(0, "/a", "/new")), syscall.EIO)
	must(t, open(volumes(1, "/a", "/new")))
}
