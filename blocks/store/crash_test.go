package store

import (
	"context"
	"fmt"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// promise is what the store has answered so far: the least that must survive.
type promise struct {
	stamp     edit.Stamp
	length    int64
	finalized bool
}

// life takes a replica through all that can happen to it, mostly mid-chunk, until the disk fails.
func life(ctx context.Context, s *Store) (p promise, _ error) {
	var w *Writer
	reopen := func(stamp edit.Stamp, want Resume) (err error) {
		w.Close()
		p.finalized = false
		w, err = s.Reopen(ctx, writeOf(id, stamp), want)
		return err
	}
	recoverTo := func(block edit.Block) error {
		p.length, p.finalized = min(p.length, block.Length), false
		if _, err := s.BeginRecovery(ctx, id, block.Stamp); err != nil {
			return err
		}
		return s.FinishRecovery(ctx, block)
	}
	for _, step := range []struct {
		do   func() error
		then *promise
	}{
		{do: func() (err error) { w, err = s.Create(ctx, writeOf(id, 1)); return err }},
		{do: func() error { return put(w, 0, 700) }},
		{func() error { return w.Sync() }, &promise{1, 700, false}},
		{do: func() error { return put(w, 512, 800) }},
		{do: func() error { return put(w, 512, 3000) }},
		{do: func() error { return put(w, 2560, 3100) }},
		{func() error { return w.Sync() }, &promise{1, 3100, false}},
		{do: func() error { return put(w, 3072, 4096) }},
		{func() error { return w.Sync() }, &promise{1, 4096, false}},
		{do: func() error { return put(w, 3072, 70000) }},
		{func() error { return reopen(2, Resume{Stamp: 1, MaxLength: 70000}) }, &promise{2, 4096, false}},
		{do: func() error { return put(w, 3072, 70050) }},
		{func() error { return w.Sync() }, &promise{2, 70050, false}},
		{do: func() error { return put(w, 69632, 70100) }},
		{func() error { return w.Finalize(false) }, &promise{2, 70100, true}},
		{func() error { return reopen(3, Resume{2, 70100, 70100, true}) }, &promise{3, 70100, false}},
		{do: func() error { return put(w, 70100, 70110) }},
		{do: func() error { return put(w, 70110, 72000) }},
		{func() error { w.Close(); return recoverTo(edit.Block{ID: id, Stamp: 4, Length: 71000}) }, &promise{4, 71000, true}},
		{func() error { return recoverTo(edit.Block{ID: id, Stamp: 5, Length: 1000}) }, &promise{5, 1000, true}},
	} {
		if err := step.do(); err != nil {
			return p, err
		}
		if step.then != nil {
			p = *step.then
		}
	}
	return p, nil
}

// P9: whenever the power fails, the synced bytes, their checksums, the stamp and the rename to finalized survive,
// and what survives can be recovered.
func TestPowerLossAtEveryStep(t *testing.T) {
	for seed := range uint64(12) {
		for cut, failure := 0, disk.ErrPowerLost; failure != nil; cut++ {
			d := disk.NewMemory(seed<<16 | uint64(cut))
			before := start(t, d)
			d.LosePowerAt(d.Steps() + cut)
			var promised promise
			promised, failure = life(t.Context(), before.Store)
			if failure != nil {
				wantError(t, failure, disk.ErrPowerLost)
			}
			after := start(t, d.Reboot())
			if promised.stamp > 0 {
				checkSurvivor(after, promised, fmt.Sprintf("seed %d, cut %d", seed, cut))
			}
		}
	}
}

func checkSurvivor(f *fixture, promised promise, run string) {
	f.t.Helper()
	list := f.Replicas()
	if len(list) != 1 || list[0].Stamp < promised.stamp || list[0].Length < promised.length || list[0].State == event.Corrupt ||
		promised.finalized && list[0].State != event.Finalized {
		f.t.Fatalf("%s: promised %+v, and found %+v", run, promised, list)
	}
	f.sound()
	_, err := f.BeginRecovery(f.t.Context(), id, 9)
	must(f.t, err)
	must(f.t, f.FinishRecovery(f.t.Context(), edit.Block{ID: id, Stamp: 9, Length: list[0].Length}))
	if got := start(f.t, f.disk.Reboot()).sound(); got != replicaOf(9, list[0].Length, event.Finalized) {
		f.t.Fatalf("%s: %+v was recovered as %+v", run, list[0], got)
	}
}

// Lease recovery will not close a file while the only replica that has bytes is corrupt.
func TestAPowerCutLeavesNoUnsyncedReplicaCorruptWithBytes(t *testing.T) {
	for seed := range uint64(1000) {
		f := start(t, disk.NewMemory(seed))
		f.begin(writeOf(id, 1), []int64{8, 512, 700, 5000}[seed%4])
		for _, r := range start(t, f.disk.Reboot()).Replicas() {
			if r.Length > 0 && (r.State != event.Reloaded || r.Stamp != 1) {
				t.Fatalf("seed %d: %+v", seed, r)
			}
		}
	}
}

// P9: a copy is whole or absent, and the replica that it replaces stays until it is whole.
func TestPowerLossDuringACopy(t *testing.T) {
	for cut, failure := 0, disk.ErrPowerLost; failure != nil; cut++ {
		f := start(t, disk.NewMemory(uint64(cut)))
		f.finished(id, 600)
		f.disk.LosePowerAt(f.disk.Steps() + cut)
		var w *Writer
		whole := false
		if w, failure = f.Receive(writeOf(id, 2)); failure == nil {
			if failure = put(w, 0, 5000); failure == nil {
				failure = w.Install(t.Context(), event.Finalized)
				whole = w.synced == 5000
			}
		}
		after := start(t, f.disk.Reboot())
		if failure == nil {
			after.wantReplicas(replicaOf(2, 5000, event.Finalized))
		} else if !whole {
			after.wantReplicas(replicaOf(1, 600, event.Finalized))
		} else if list := after.Replicas(); len(list) == 0 || list[0].State == event.Corrupt {
			continue
		}
		after.sound()
		if left, err := after.disk.ReadDir("/a/current/pool/tmp"); err != nil || len(left) > 0 {
			t.Fatalf("cut %d: unfinished copies are left: %v, %v", cut, left, err)
		}
	}
}

// P8: bytes that were only flushed are readable after the process restarts, even if it died between data and checksum.
func TestOpenReplicaIsReloaded(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	w := f.begin(writeOf(id, 1), 700)
	f.alter(w.replica.place().data, func([]byte) []byte { return content[:2000] })
	f = f.restart()
	if got := f.sound(); got != replicaOf(1, 700, event.Reloaded) {
		t.Fatalf("got %+v", got)
	}
	if visible, err := f.VisibleLength(edit.Block{ID: id, Stamp: 1}); err != nil || visible != 700 {
		t.Fatalf("%d bytes are visible: %v", visible, err)
	}
}

// A replica that came back shorter would have lease recovery cut synced bytes from the good ones.
func TestDamageToAnOpenReplicaIsNotTakenForATornTail(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	w := f.begin(writeOf(id, 1), 5000)
	must(t, w.Sync())
	f.alter(w.replica.place().data, flip(1000))
	f.restart().wantReplicas(replicaOf(1, 5000, event.Corrupt))
}

func TestTornChecksumKeepsSyncedBytes(t *testing.T) {
	for newBytes := 1; newBytes < 4; newBytes++ {
		f := start(t, disk.NewMemory(1))
		w := f.begin(writeOf(id, 1), 100)
		must(t, w.Sync())
		old := w.given.Append(nil, content[:100])
		must(t, put(w, 0, 300))
		f.alter(w.replica.place().meta, func(meta []byte) []byte { return append(meta[:headerLen+newBytes], old[newBytes:]...) })
		if got := f.restart().sound(); got.Length < 100 {
			t.Errorf("with %d new bytes in the checksum, %d bytes are left", newBytes, got.Length)
		}
	}
}

func TestSyncedBytesSurviveAnUnsyncedClose(t *testing.T) {
	lazy := func(o *Options) { o.SkipSyncOnClose = true }
	for seed := range uint64(20) {
		f := start(t, disk.NewMemory(seed), lazy)
		w := f.begin(writeOf(id, 1), 700)
		must(t, w.Sync())
		must(t, put(w, 512, 5000))
		must(t, w.Finalize(false))
		checkSurvivor(start(t, f.disk.Reboot(), lazy), promise{stamp: 1, length: 700}, fmt.Sprint("seed ", seed))
	}
}

// P9: a stream that bypasses the page cache, between writes that do not, loses nothing synced either.
func TestPowerLossDuringAStream(t *testing.T) {
	for cut, failure := 0, disk.ErrPowerLost; failure != nil; cut++ {
		f := start(t, disk.NewMemory(uint64(cut)))
		w := f.begin(writeOf(id, 1), 1_000_001)
		must(t, w.Sync())
		f.disk.LosePowerAt(f.disk.Steps() + cut)
		promised := promise{stamp: 1, length: w.length}
		for _, to := range []int64{1_100_003, 1_150_000, 1_150_100} {
			if failure = put(w, w.length, to); failure == nil && to != 1_100_003 {
				if failure = w.Sync(); failure == nil {
					promised.length = to
				}
			}
		}
		if failure == nil {
			failure = w.Finalize(false)
		}
		promised.finalized = failure == nil
		checkSurvivor(start(t, f.disk.Reboot()), promised, fmt.Sprint("cut ", cut))
	}
}
