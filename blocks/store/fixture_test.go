package store

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	id        = edit.FirstBlockID
	blockSize = 1 << 20
)

// content is what every test replica holds the start of.
var content = func() []byte {
	data := make([]byte, 4*blockSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

// A fixture is a store of a DataNode that has joined a cluster, and what it published.
type fixture struct {
	*Store
	t    testing.TB
	disk *disk.Memory

	eventsMu sync.Mutex
	events   []event.Replica
}

func testOptions(d disk.Disk) Options {
	return Options{
		Disk: d, Clock: clock.Real{}, Log: slog.New(slog.DiscardHandler), Volumes: []string{"/a"},
		BlockSize: blockSize, SlowIO: time.Hour, StopTimeout: time.Minute, Publish: func(event.Replica) {},
	}
}

func start(t testing.TB, d *disk.Memory, changes ...func(*Options)) *fixture {
	t.Helper()
	f := &fixture{t: t, disk: d}
	options := testOptions(d)
	options.Publish = func(change event.Replica) {
		f.eventsMu.Lock()
		defer f.eventsMu.Unlock()
		f.events = append(f.events, change)
	}
	for _, change := range changes {
		change(&options)
	}
	var err error
	f.Store, err = Open(options)
	must(t, err)
	identity := f.Identity()
	identity.FileSystem = event.Identity{Cluster: "cluster", Pool: "pool"}
	must(t, f.Save(identity))
	return f
}

// restart is a process's death: the page cache survives.
func (f *fixture) restart(changes ...func(*Options)) *fixture {
	f.t.Helper()
	must(f.t, f.Close())
	return start(f.t, f.disk, changes...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func writeOf(id edit.BlockID, stamp edit.Stamp) Write {
	return Write{Block: edit.Block{ID: id, Stamp: stamp}, Scheme: checksum.Default, Stop: func() {}}
}

func replicaOf(stamp edit.Stamp, length int64, state event.ReplicaState) event.Replica {
	return event.Replica{Block: edit.Block{ID: id, Stamp: stamp, Length: length}, State: state}
}

func put(w *Writer, from, to int64) error {
	return w.Write(from, content[from:to], w.given.Append(nil, content[from:to]))
}

// begin gives the writer of a replica that holds length bytes.
func (f *fixture) begin(write Write, length int64) *Writer {
	f.t.Helper()
	w, err := f.Create(f.t.Context(), write)
	must(f.t, err)
	must(f.t, put(w, 0, length))
	return w
}

// finished stores a finalized replica with stamp 1, and tells where.
func (f *fixture) finished(id edit.BlockID, length int64) place {
	f.t.Helper()
	w := f.begin(writeOf(id, 1), length)
	defer w.Close()
	must(f.t, w.Finalize(false))
	return w.replica.place()
}

// sound checks that the replica reads as the start of content, under right checksums.
func (f *fixture) sound() event.Replica {
	f.t.Helper()
	r, err := f.Read(edit.Block{ID: id})
	must(f.t, err)
	defer r.Close()
	must(f.t, checkReader(r))
	return r.Replica
}

func checkReader(r *Reader) error {
	data := make([]byte, r.Length)
	sums, err := r.ReadSums(make([]byte, r.Scheme.SumsLen(r.Length)), 0, r.Length)
	if err := errors.Join(err, r.ReadData(data, 0)); err != nil {
		return err
	}
	if !bytes.Equal(data, content[:r.Length]) {
		return errors.New("the replica holds wrong bytes")
	}
	return r.Scheme.Verify(data, sums, 0)
}

func (f *fixture) wantReplicas(want ...event.Replica) {
	f.t.Helper()
	if got := f.Replicas(); !slices.Equal(got, want) {
		f.t.Fatalf("got the replicas %+v, want %+v", got, want)
	}
}

// wantEvents checks what was published since it was last called.
func (f *fixture) wantEvents(want ...event.Replica) {
	f.t.Helper()
	f.eventsMu.Lock()
	defer f.eventsMu.Unlock()
	if !slices.Equal(f.events, want) {
		f.t.Fatalf("got the events %+v, want %+v", f.events, want)
	}
	f.events = nil
}

// alter changes a file behind the store's back.
func (f *fixture) alter(name string, change func([]byte) []byte) {
	f.t.Helper()
	data, err := disk.ReadFile(f.disk, name)
	must(f.t, err)
	file, err := f.disk.OpenFile(name, os.O_RDWR|os.O_TRUNC)
	must(f.t, err)
	_, err = file.WriteAt(change(data), 0)
	must(f.t, errors.Join(err, file.Close()))
}

func flip(at int) func([]byte) []byte {
	return func(data []byte) []byte { data[at] ^= 2; return data }
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}
