package store

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

func TestLayoutIsApaches(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	f.finished(0x40031201, 3)
	const name = "/a/current/pool/current/finalized/subdir3/subdir18/blk_1073943041"
	data, dataErr := disk.ReadFile(f.disk, name)
	meta, metaErr := disk.ReadFile(f.disk, name+"_1.meta")
	must(t, errors.Join(dataErr, metaErr))
	if want := checksum.Default.Append([]byte{0, 1, 2, 0, 0, 2, 0}, content[:3]); string(meta) != string(want) || string(data) != string(content[:3]) {
		t.Fatalf("got %x and %x", data, meta)
	}
}

// P1, P4: writes start before, at or wholly inside what the replica holds, from writers with any checksums, across
// recoveries and appends. The stored checksums stay right.
func TestOverlappingWritesAndAppends(t *testing.T) {
	schemes := rapid.SampledFrom([]checksum.Scheme{
		checksum.Default, checksum.Default, {Type: checksum.CRC32, ChunkSize: 100}, {Type: checksum.None, ChunkSize: 512},
	})
	rapid.Check(t, func(r *rapid.T) {
		f := start(t, disk.NewMemory(1))
		write := writeOf(id, 1)
		write.Scheme = schemes.Draw(r, "scheme")
		w, length := f.begin(write, 0), int64(0)
		for range 20 {
			from := max(0, length-rapid.Int64Range(0, 1500).Draw(r, "overlap"))
			if rapid.Bool().Draw(r, "aligned") {
				from = write.Scheme.ChunkStart(from)
			}
			to := from + rapid.Int64Range(0, 2500).Draw(r, "size")
			must(t, put(w, from, to))
			length = max(length, to)
			if action := rapid.IntRange(0, 5).Draw(r, "action"); action < 2 {
				if action == 0 {
					must(t, w.Finalize(false))
				}
				w.Close()
				write.Block.Stamp, write.Scheme = write.Block.Stamp+edit.Stamp(action), schemes.Draw(r, "scheme")
				var err error
				w, err = f.Reopen(t.Context(), write, Resume{MinLength: length, MaxLength: length, Finalized: action == 0})
				must(t, err)
			}
			f.sound()
		}
		if err := put(w, length+1, length+2); err == nil {
			r.Fatal("a gap was accepted")
		}
		must(t, w.Finalize(false))
		if got := f.restart().sound(); got != replicaOf(write.Block.Stamp, length, event.Finalized) {
			r.Fatalf("got %+v, want %d bytes", got, length)
		}
	})
}

// P5, P6: readers and the scanner race appends to the last chunk, and the renames around them.
func TestReadsAndScansRaceAppends(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	f.finished(id, 1)
	done := make(chan struct{})
	var racers sync.WaitGroup
	for _, race := range []func() error{
		func() error { return f.Verify(t.Context(), id) },
		func() error {
			r, err := f.Read(edit.Block{ID: id})
			if err != nil {
				return err
			}
			defer r.Close()
			if r.State == event.Corrupt {
				return ErrCorrupt
			}
			return checkReader(r)
		},
	} {
		racers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				if err := race(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	defer racers.Wait()
	defer close(done)
	for length := int64(1); length < 20000; length += 37 {
		w, err := f.Reopen(t.Context(), writeOf(id, edit.Stamp(length)), Resume{1, length, length, true})
		must(t, err)
		must(t, errors.Join(put(w, length, length+37), w.Finalize(false)))
		w.Close()
	}
}

// P2: a stamp never falls, and a superseded attempt does not even disturb its successor.
func TestSupersededAttemptsFail(t *testing.T) {
	f, ctx := start(t, disk.NewMemory(1)), t.Context()
	var first *Writer
	write := writeOf(id, 1)
	write.Stop = func() { go first.Close() }
	first = f.begin(write, 1000)

	write = writeOf(id, 3)
	write.Stop = func() { t.Error("the current writer was stopped") }
	second, err := f.Reopen(ctx, write, Resume{Stamp: 1, MaxLength: 1000})
	must(t, err)
	_, err = f.Reopen(ctx, writeOf(id, 2), Resume{Stamp: 1, MaxLength: 1000})
	wantError(t, err, ErrStale)
	_, err = f.BeginRecovery(ctx, id, 2)
	wantError(t, err, ErrStale)
	_, err = f.Create(ctx, writeOf(id, 7))
	if err == nil || !strings.Contains(err.Error(), "exists") {
		t.Fatalf("creating over data: %v", err)
	}
	second.Close()

	for _, stamp := range []edit.Stamp{5, 6} {
		if got, err := f.BeginRecovery(ctx, id, stamp); err != nil || got != replicaOf(3, 1000, event.Writing) {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	_, err = f.Reopen(ctx, writeOf(id, 4), Resume{Stamp: 3, MaxLength: 1000})
	wantError(t, err, ErrStale)
	wantError(t, f.FinishRecovery(ctx, edit.Block{ID: id, Stamp: 5, Length: 100}), ErrStale)
	must(t, f.FinishRecovery(ctx, edit.Block{ID: id, Stamp: 6, Length: 900}))
	wantError(t, f.FinishRecovery(ctx, edit.Block{ID: id, Stamp: 5, Length: 100}), ErrStale)
	late, err := f.Receive(writeOf(id, 3))
	must(t, err)
	wantError(t, late.Install(ctx, event.Finalized), ErrStale)
	late.Close()
	if got := f.sound(); got != replicaOf(6, 900, event.Finalized) {
		t.Fatalf("got %+v", got)
	}
}

func TestReopenRefusesAnUnexpectedReplica(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	f.begin(writeOf(id, 2), 1000).Close()
	for name, want := range map[string]Resume{
		"stale":          {Stamp: 3, MaxLength: 1000},
		"too short":      {MinLength: 1001, MaxLength: 2000},
		"too long":       {MaxLength: 999},
		"append to open": {MinLength: 1000, MaxLength: 1000, Finalized: true},
	} {
		if _, err := f.Reopen(t.Context(), writeOf(id, 5), want); err == nil {
			t.Errorf("%s: it was reopened", name)
		}
	}
	f.wantReplicas(replicaOf(2, 1000, event.Writing))
}

func TestRecoveryNeverGivesDamageAFreshChecksum(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	f.alter(f.finished(id, 1000).data, flip(600))
	_, err := f.BeginRecovery(t.Context(), id, 2)
	must(t, err)
	wantError(t, f.FinishRecovery(t.Context(), edit.Block{ID: id, Stamp: 2, Length: 700}), ErrCorrupt)
}

func TestDeleteObeysOnlyACoveringOrder(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	f.finished(id, 1000)
	reading, err := f.Read(edit.Block{ID: id})
	must(t, err)
	defer reading.Close()
	must(t, f.Delete(replicaOf(2, 1000, event.Finalized)))
	must(t, f.Delete(replicaOf(1, 1000, event.Writing)))
	f.wantEvents(replicaOf(1, 1000, event.Finalized))
	must(t, f.Delete(replicaOf(1, 1000, event.Finalized)))
	f.wantEvents(replicaOf(1, 1000, event.Deleted))
	must(t, checkReader(reading))
	_, err = f.Read(edit.Block{ID: id})
	wantError(t, err, ErrNotFound)

	stopped, write := false, writeOf(id, 2)
	write.Stop = func() { stopped = true }
	w := f.begin(write, 10)
	must(t, f.Delete(replicaOf(2, 0, event.Writing)))
	wantError(t, w.Finalize(false), ErrNotFound)
	w.Close()
	if used := f.Volumes()[0].Used; !stopped || used != 0 {
		t.Fatalf("stopped: %v, used: %d", stopped, used)
	}
	f.restart().wantReplicas()
}

// P10: a sync that hangs holds up nobody else, not even a reader of the same replica.
func TestSyncHoldsNoSharedLock(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	w := f.begin(writeOf(id, 1), 1000)
	hung, release := make(chan struct{}), make(chan struct{})
	f.disk.SetFault(func(op disk.Op, path string) error {
		if op == disk.OpSync && strings.HasSuffix(path, dataName(id)) {
			close(hung)
			<-release
		}
		return nil
	})
	result := make(chan error)
	go func() { result <- w.Sync() }()
	<-hung
	f.finished(id+1, 1000)
	f.sound()
	close(release)
	must(t, <-result)
}

// P5: on the real disk, readers see every byte of a stream that moves in and out of the page cache.
func TestStreamOnTheRealDisk(t *testing.T) {
	f := start(t, nil, func(o *Options) { o.Disk, o.Volumes = disk.OS{}, []string{t.TempDir()} })
	defer f.Close()
	w := f.begin(writeOf(id, 1), 0)
	defer w.Close()
	for _, size := range []int64{1_000_001, 65_024, 65_024, 100, 1_300_000, 40_000, 1_200_000} {
		must(t, put(w, w.length, w.length+size))
		f.sound()
	}
	must(t, w.Finalize(false))
	must(t, f.Verify(t.Context(), id))
	f.wantReplicas(replicaOf(1, w.length, event.Finalized))
	if w.direct.file == nil && !w.direct.refused {
		t.Fatal("the stream never tried to bypass the page cache")
	}
}

// A full report cannot carry a replica without a state.
func TestCopyIsListedOnlyOnceInstalled(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	w, err := f.Receive(writeOf(id, 1))
	must(t, err)
	defer w.Close()
	must(t, put(w, 0, 700))
	f.disk.SetFault(func(disk.Op, string) error { f.wantReplicas(); return nil })
	must(t, w.Install(t.Context(), event.Finalized))
	f.disk.SetFault(nil)
	f.wantReplicas(replicaOf(1, 700, event.Finalized))
}
