package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/tuskfs/tuskfs/tools/fuzzing"
)

func TestHeadersThatClaimLongTextsLeaveNoMemoryBehind(t *testing.T) {
	const attempts = 100
	saved := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte(magic), version))
	if err := (&frameWriter{w: saved}).write([]byte("\x81\xc6\xc6\xc6\xc6\xc6")); err != nil {
		t.Fatal(err)
	}
	defer fuzzing.Frugal(t, attempts*(fuzzing.Small+1<<20), saved.Len())()
	for range attempts {
		if _, err := Verify(bytes.NewReader(saved.Bytes())); !errors.Is(err, ErrCorrupt) {
			t.Fatal(err)
		}
	}
}

// FuzzFrames reads an image with any header and any compressed section under right checksums, and any bytes after them.
func FuzzFrames(f *testing.F) {
	for section := range sample(f, 1, 4).Sections() {
		for _, compression := range []Compression{None, Zstd, Gzip} {
			header, headerErr := msgpack.Marshal(Header{Txid: 1, ClusterID: "CID-1", Compression: compression})
			stored, err := compression.compress(section)
			if err := errors.Join(headerErr, err); err != nil {
				f.Fatal(err)
			}
			f.Add(header, stored, binary.BigEndian.AppendUint64(nil, uint64(checksum(2, nil))))
		}
	}
	f.Fuzz(func(t *testing.T, header, section, rest []byte) {
		saved := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte(magic), version))
		out := &frameWriter{w: saved}
		if err := errors.Join(out.write(header), out.write(section)); err != nil {
			t.Fatal(err)
		}
		saved.Write(rest)
		// A section may expand to maxFrame, in a buffer that grows by steps, beside the decoder's window.
		defer fuzzing.Frugal(t, fuzzing.Large+2*maxFrame, saved.Len())()
		if _, err := Verify(saved); err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrFormat) {
			t.Fatal(err)
		}
	})
}
