package store

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// churn changes one block's replica at random, as pipelines, copies, recoveries and orders would, and ignores errors.
func (f *fixture) churn(random *rand.Rand, steps int) {
	ctx := f.t.Context()
	for step := range steps {
		stamp := edit.Stamp(step + 1)
		var w *Writer
		var err error
		switch pick := random.IntN(5); pick {
		case 0:
			if w, err = f.Create(ctx, writeOf(id, stamp)); err == nil && put(w, 0, 700) == nil && random.IntN(2) == 0 {
				_ = w.Finalize(true)
			}
		case 1:
			if w, err = f.Receive(writeOf(id, stamp)); err == nil && put(w, 0, 900) == nil {
				_ = w.Install(ctx, []event.ReplicaState{event.Writing, event.Finalized}[random.IntN(2)])
			}
		case 2:
			w, _ = f.Reopen(ctx, writeOf(id, stamp), Resume{MaxLength: blockSize})
		case 3:
			if held, err := f.BeginRecovery(ctx, id, stamp); err == nil {
				_ = f.FinishRecovery(ctx, edit.Block{ID: id, Stamp: stamp, Length: held.Length * 3 / 4})
			}
		case 4:
			for _, held := range f.Replicas() {
				_ = f.Delete(held)
			}
		}
		if w != nil {
			w.Close()
		}
	}
}

func (f *fixture) filesBelow(folder string) (paths []string) {
	entries, err := f.disk.ReadDir(folder)
	must(f.t, err)
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); entry.IsDir() {
			paths = append(paths, f.filesBelow(path)...)
		} else if _, _, _, ok := parseName(entry.Name()); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// wantNothingLeft deletes what the store lists, after which its volume must be empty.
func (f *fixture) wantNothingLeft(seed uint64) {
	f.t.Helper()
	for _, held := range f.Replicas() {
		must(f.t, f.Delete(held))
	}
	must(f.t, f.CheckVolumes())
	if left := f.filesBelow("/a"); len(left) > 0 {
		f.t.Fatalf("seed %d: no replica is listed, and %q are left", seed, left)
	}
}

// P6: I/O errors neither strand a replica's files, nor make one unreadable that is listed as good.
func TestIOErrorsLeaveNoOrphans(t *testing.T) {
	for seed := range uint64(200) {
		f, random := start(t, disk.NewMemory(seed)), rand.New(rand.NewPCG(seed, 0))
		f.disk.SetFault(func(op disk.Op, _ string) error {
			if slices.Contains([]disk.Op{disk.OpRename, disk.OpRemove}, op) && random.IntN(3) == 0 || random.IntN(40) == 0 {
				return syscall.EIO
			}
			return nil
		})
		f.churn(random, 2+random.IntN(12))
		f.disk.SetFault(nil)
		if held := f.Replicas(); len(held) > 0 && held[0].State != event.Corrupt {
			f.sound()
		}
		f.wantNothingLeft(seed)
	}
}

// P9: a deletion is not synced, so a power cut may bring its files back beside those of a later replica.
func TestFilesThatAPowerCutBringsBackHarmNothing(t *testing.T) {
	for seed := range uint64(200) {
		f := start(t, disk.NewMemory(seed))
		f.churn(rand.New(rand.NewPCG(seed, 0)), 6)
		w, err := f.Receive(writeOf(id, 9))
		must(t, err)
		must(t, put(w, 0, 5000))
		must(t, w.Install(t.Context(), event.Finalized))
		w.Close()
		f = start(t, f.disk.Reboot())
		if got := f.sound(); got != replicaOf(9, 5000, event.Finalized) {
			t.Fatalf("seed %d: the replica is now %+v", seed, got)
		}
		f.wantNothingLeft(seed)
	}
}
