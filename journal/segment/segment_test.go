package segment_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const first segment.Txid = 100

var (
	header = segment.Header{First: first, Epoch: 3, Salt: 0xfeed}
	path   = "/" + segment.OpenName(first)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// records makes from..to, of sizes up to scale that follow from the txids.
func records(from, to segment.Txid, scale int) (p segment.Packed) {
	for txid := from; txid <= to; txid++ {
		size := rand.New(rand.NewPCG(uint64(txid), 0)).IntN(scale)
		p = p.Append(segment.Record{Marker: txid == first, Data: bytes.Repeat([]byte{byte(txid)}, size)})
	}
	return p
}

// fill writes frames of three records until one fails, and returns the last txid acknowledged.
func fill(d disk.Disk, frames, scale int) (*segment.Writer, segment.Txid) {
	w, err := segment.Create(d, path, header)
	if err != nil {
		return nil, first - 1
	}
	for range frames {
		if w.Append(records(w.Last()+1, w.Last()+3, scale), w.Last()) != nil {
			break
		}
	}
	return w, w.Last()
}

func read(d disk.Disk, path string, from, to segment.Txid) (segment.Packed, error) {
	r, err := segment.Open(d, path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.Read(from, to, 1<<30)
}

func TestAnyTxidIsFoundWithoutAScan(t *testing.T) {
	d := disk.NewMemory(1)
	w, last := fill(d, 4000, 2000)
	reads := 0
	d.SetFault(func(op disk.Op, _ string) error {
		if op == disk.OpRead {
			reads++
		}
		return nil
	})
	for from := first; from < last; from += 97 {
		reads = 0
		got, err := read(d, path, from, from+1)
		if err != nil || !bytes.Equal(got, records(from, from+1, 2000)) || reads > 40 { // A scan takes up to 400.
			t.Fatalf("txid %d of a %d-byte file: %d bytes in %d reads, %v", from, w.Size(), len(got), reads, err)
		}
	}
}

// J2.
func TestPowerLossAtEveryStepKeepsWhatWasAcknowledged(t *testing.T) {
	whole := disk.NewMemory(0)
	fill(whole, 6, 600)
	for cut := range whole.Steps() {
		for seed := range uint64(30) {
			d := disk.NewMemory(seed).LosePowerAt(cut)
			_, acked := fill(d, 6, 600)
			d = d.Reboot()
			w, err := segment.Reopen(d, path, 0)
			if acked < first && (errors.Is(err, io.EOF) || errors.Is(err, os.ErrNotExist)) {
				continue
			}
			if err != nil || w.Last() < acked {
				t.Fatalf("cut %d, seed %d: txid %d was acknowledged: %v", cut, seed, acked, err)
			}
			check(t, w.Append(records(w.Last()+1, w.Last()+1, 600), 0))
			check(t, w.Finalize())
			got, err := read(d.Reboot(), "/"+segment.FinalName(first, w.Last()), first, w.Last())
			if err != nil || !bytes.Equal(got, records(first, w.Last(), 600)) {
				t.Fatalf("cut %d, seed %d: the records changed: %v", cut, seed, err)
			}
		}
	}
}

func TestDamageToAnyByteButTheLastFramesIsCorruption(t *testing.T) {
	d := disk.NewMemory(1)
	w, _ := fill(d, 3, 20)
	lastFrame := w.Size()
	check(t, w.Append(records(w.Last()+1, w.Last()+1, 20), 0))
	sound, err := disk.ReadFile(d, path)
	check(t, err)
	for at := range w.Size() {
		damaged := bytes.Clone(sound)
		damaged[at] ^= 0x10
		check(t, disk.WriteFile(d, path, damaged))
		if _, err := read(d, path, w.Last(), w.Last()); at >= lastFrame && !errors.Is(err, segment.ErrCorrupt) {
			t.Fatalf("byte %d: a read of a record known to be there gave %v", at, err)
		}
		reopened, err := segment.Reopen(d, path, 0)
		if at < lastFrame && !errors.Is(err, segment.ErrCorrupt) || at >= lastFrame && (err != nil || reopened.Last() != w.Last()-1) {
			t.Fatalf("byte %d, with the last frame at %d: %v", at, lastFrame, err)
		}
	}
}

func TestARecordCannotPoseAsAFrame(t *testing.T) {
	d := disk.NewMemory(1)
	fill(d, 50, 10)
	frames, err := disk.ReadFile(d, path)
	check(t, err)
	w, err := segment.Create(d, path, segment.Header{First: first, Epoch: header.Epoch, Salt: header.Salt + 1})
	check(t, err)
	want := segment.Packed{}.Append(segment.Record{Data: frames})
	for range 9 {
		check(t, w.Append(want, 0))
	}
	for txid := first; txid <= w.Last(); txid++ {
		if got, err := read(d, path, txid, txid); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("txid %d: %d bytes, %v", txid, len(got), err)
		}
	}
}

// J6.
func TestAnAppendThatFillsTheDiskLeavesNoTrace(t *testing.T) {
	d := disk.NewMemory(1)
	w, last := fill(d, 2, 20)
	d.SetCapacity(w.Size() + 2000)
	if err := w.Append(records(last+1, last+50, 5000), last); !errors.Is(err, syscall.ENOSPC) || w.Last() != last {
		t.Fatalf("at txid %d: %v", w.Last(), err)
	}
	check(t, w.Append(records(last+1, last+1, 20), last))
	reopened, err := segment.Reopen(d.Reboot(), path, 0)
	if err != nil || reopened.Last() != last+1 || reopened.Committed() != last {
		t.Fatalf("reopened: %+v, %v", reopened, err)
	}
}
