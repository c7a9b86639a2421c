package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

func (f *fixture) corrupt() (ids []edit.BlockID) {
	for _, r := range f.Replicas() {
		if r.State == event.Corrupt {
			ids = append(ids, r.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func background(t *testing.T, run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(t.Context()) })
	t.Cleanup(running.Wait)
}

// P7: every kind of damage is found, none switches verification off, and the scanner goes on, at its rate.
func TestScannerFindsDamage(t *testing.T) {
	time0 := time.Unix(1e9, 0)
	fake := clock.NewFake(time0)
	f := start(t, disk.NewMemory(1), func(o *Options) { o.Clock = fake })
	const length, rate = 300_000, 100_000
	var want []edit.BlockID
	for i, damage := range []func(place){
		func(at place) { f.alter(at.data, flip(length-1)) },
		func(at place) { f.alter(at.data, func(b []byte) []byte { return b[:len(b)-1] }) },
		func(at place) { f.alter(at.meta, func(b []byte) []byte { return flip(len(b) - 1)(b) }) },
		func(at place) { f.alter(at.meta, func(b []byte) []byte { return b[:len(b)-4] }) },
		func(at place) { f.alter(at.meta, func(b []byte) []byte { return b[:3] }) },
		func(at place) { f.alter(at.meta, flip(0)) },
		func(at place) { f.alter(at.meta, flip(2)) }, // Says that there are no checksums.
		func(at place) { f.alter(at.meta, flip(3)) },
		func(at place) { must(t, f.disk.Remove(at.meta)) },
		func(at place) { must(t, f.disk.Remove(at.data)) },
	} {
		want = append(want, id+1+edit.BlockID(i))
		damage(f.finished(want[i], length))
	}
	f.finished(id, length)
	background(t, func(ctx context.Context) { f.Scan(ctx, time.Hour, rate) })
	eventually(t, "all damage is found", func() bool {
		fake.Advance(time.Second)
		return slices.Equal(f.corrupt(), want)
	})
	if took := fake.Now().Sub(time0); took < (2*length-stride)/rate*time.Second {
		t.Errorf("two whole replicas were read in %v of the scanner's time", took)
	}
}

func TestFailedReadHasTheReplicaVerified(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	f.alter(f.finished(id, 1000).meta, flip(2))
	background(t, f.VerifySuspects)
	_, err := f.Read(edit.Block{ID: id})
	wantError(t, err, ErrCorrupt)
	eventually(t, "it is corrupt", func() bool { return len(f.corrupt()) == 1 })
}

// P6: neither an I/O error nor a volume that is briefly away condemns a replica.
func TestOnlyProofCondemns(t *testing.T) {
	f := start(t, disk.NewMemory(1))
	f.finished(id, 1000)
	good := replicaOf(1, 1000, event.Finalized)
	f.wantEvents(good)
	for _, fault := range []error{syscall.EIO, fs.ErrNotExist} {
		f.disk.SetFault(func(op disk.Op, path string) error {
			if op == disk.OpRead || fault != syscall.EIO && strings.HasPrefix(path, "/a") { //nolint:errorlint // It is the very value.
				return fault
			}
			return nil
		})
		wantError(t, f.Verify(t.Context(), id), fault)
		for range MaxStrikes - 1 {
			must(t, f.CheckVolumes())
		}
		f.disk.SetFault(nil)
		must(t, f.CheckVolumes())
		f.wantEvents()
	}
	must(t, f.Verify(t.Context(), id))
	f.wantEvents(good)
	f.finished(id+1, 1)
}

// P7: a restart forgets what the store knew of a replica, and must not then take a bad checksum file at its word.
func TestABadChecksumFileIsCorruptAfterARestart(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty": func([]byte) []byte { return nil }, "only a header": func(b []byte) []byte { return b[:7] },
		"one checksum short": func(b []byte) []byte { return b[:len(b)-4] },
		"another version":    flip(0), "no checksums": flip(2), "another chunk size": flip(3),
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, disk.NewMemory(1))
			f.alter(f.finished(id, 2000).meta, damage)
			f = f.restart()
			_, err := f.Read(edit.Block{ID: id})
			wantError(t, err, ErrCorrupt)
			must(t, f.Verify(t.Context(), id))
			f.wantReplicas(replicaOf(1, 2000, event.Corrupt))
		})
	}
}

// P6: the volume is unmounted, or its scan is out of time, from each step of a scan on. Readers, appenders and a
// recovery meet it too. Once it is back, the replica is as it was.
func TestAVolumeThatIsBrieflyAwayLosesNothing(t *testing.T) {
	good := replicaOf(1, 1000, event.Finalized)
	for _, fault := range []error{fs.ErrNotExist, os.ErrDeadlineExceeded} {
		for steps, interrupted := 0, true; interrupted; steps++ {
			f, ctx := start(t, disk.NewMemory(1)), t.Context()
			f.finished(id, 1000)
			f = f.restart()
			calls := 0
			f.disk.SetFault(func(disk.Op, string) error {
				if calls++; calls > steps {
					return fault
				}
				return nil
			})
			if interrupted = f.Verify(ctx, id) != nil; !interrupted && steps == 0 {
				t.Fatal("a replica was verified without its volume")
			}
			_, readErr := f.Read(edit.Block{ID: id})
			_, appendErr := f.Reopen(ctx, writeOf(id, 2), Resume{1, 1000, 1000, true})
			if readErr == nil || appendErr == nil || errors.Is(errors.Join(readErr, appendErr), ErrCorrupt) {
				t.Fatalf("step %d: a read gave %v, and an append %v", steps, readErr, appendErr)
			}
			if got, err := f.BeginRecovery(ctx, id, 3); err == nil && got != good {
				t.Fatalf("step %d: a recovery was told of %+v", steps, got)
			}
			wantError(t, f.FinishRecovery(ctx, edit.Block{ID: id, Stamp: 3, Length: 500}), fault)
			for range MaxStrikes - 1 {
				must(t, f.CheckVolumes())
			}
			f.wantReplicas(good)

			f.disk.SetFault(nil)
			must(t, f.CheckVolumes())
			f.sound()
			f = f.restart()
			f.wantReplicas(good)
			f.sound()
		}
	}
}
