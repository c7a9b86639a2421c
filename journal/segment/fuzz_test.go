package segment

import (
	"errors"
	"testing"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/fuzzing"
)

// FuzzFrames reads and reopens a segment that has a sound frame, one that says anything under right checksums, and then
// any bytes. The sound frame must survive.
func FuzzFrames(f *testing.F) {
	header := Header{First: 100, Epoch: 3, Salt: 7}
	path, one := "/"+OpenName(header.First), Packed{}.Append(Record{Data: []byte("kept")})
	f.Add(uint64(101), uint32(1), uint64(100), []byte(one), header.appendFrame(nil, 102, 1, 101, one))
	f.Add(uint64(101), uint32(9), uint64(0), []byte{0xff, 0xff, 0xff, 0xfe}, []byte(frameMagic))
	f.Fuzz(func(t *testing.T, first uint64, count uint32, committed uint64, records, tail []byte) {
		d := disk.NewMemory(1)
		file := header.appendFrame(header.encode(), header.First, 1, 0, one)
		file = append(header.appendFrame(file, Txid(first), Txid(count), Txid(committed), records), tail...)
		if err := disk.WriteFile(d, path, file); err != nil {
			t.Fatal(err)
		}
		defer fuzzing.Frugal(t, fuzzing.Small, len(file))()
		wantSound := func(err error) {
			t.Helper()
			if err != nil && !errors.Is(err, ErrCorrupt) {
				t.Fatal(err)
			}
		}
		w, err := Reopen(d, path, header.First)
		if wantSound(err); err == nil {
			wantSound(errors.Join(w.Append(one, header.First), w.Close()))
		}
		next := header.First
		for record, err := range Records(d, path) {
			if wantSound(err); err != nil {
				break
			}
			if record.Txid != next || next == header.First && string(record.Data) != "kept" {
				t.Fatalf("got %+v in the place of txid %d", record, next)
			}
			next++
		}
		r, err := Open(d, path)
		if err != nil || next == header.First {
			t.Fatalf("the sound frame is lost: %v", err)
		}
		defer r.Close()
		_, err = r.Read(max(header.First, Txid(first)), Txid(committed), MaxFrameBytes)
		wantSound(err)
	})
}
