package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/journal/disk"
)

const (
	metaSuffix  = ".meta"
	metaVersion = 1
	headerLen   = 7
)

// files are a replica's open files. They stay valid when it is renamed or removed.
type files struct {
	data, meta disk.File
	scheme     checksum.Scheme
	users      atomic.Int32
}

func openFiles(d disk.Disk, at place, flag int) (*files, error) {
	data, err := d.OpenFile(at.data, flag)
	if err != nil {
		return nil, err
	}
	meta, err := d.OpenFile(at.meta, flag)
	if err != nil {
		return nil, errors.Join(err, data.Close())
	}
	f := &files{data: data, meta: meta, scheme: checksum.Default}
	f.users.Store(1)
	return f, nil
}

func (f *files) release() {
	if f.users.Add(-1) == 0 {
		// Whatever had to be durable was synced, so closing has nothing to report.
		_, _ = f.data.Close(), f.meta.Close()
	}
}

func appendHeader(dst []byte, scheme checksum.Scheme) []byte {
	dst = append(binary.BigEndian.AppendUint16(dst, metaVersion), byte(scheme.Type))
	return binary.BigEndian.AppendUint32(dst, uint32(scheme.ChunkSize))
}

// errNoHeader is what a crash leaves of a checksum file that was never synced.
var errNoHeader = fmt.Errorf("%w: its checksum file has no header", ErrCorrupt)

func (f *files) readHeader() error {
	var header [headerLen]byte
	n, err := f.meta.ReadAt(header[:], 0)
	if n < headerLen && !errors.Is(err, io.EOF) {
		return err
	}
	scheme := checksum.Scheme{Type: checksum.Type(header[2]), ChunkSize: int(binary.BigEndian.Uint32(header[3:]))}
	if n < headerLen || scheme.ChunkSize == 0 {
		return errNoHeader
	}
	if version := binary.BigEndian.Uint16(header[:]); version != metaVersion {
		return fmt.Errorf("%w: its checksum file has version %d", ErrCorrupt, version)
	}
	if err := scheme.Validate(); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	f.scheme = scheme
	return nil
}

// inspect reads the header, and checks that the files hold length bytes and their checksums: no more, if exact.
func (f *files) inspect(length int64, exact bool) error {
	if length == 0 {
		return nil // The header is written with the first checksum.
	}
	if err := f.readHeader(); err != nil {
		return err
	}
	dataSize, dataErr := f.data.Size()
	metaSize, metaErr := f.meta.Size()
	if err := errors.Join(dataErr, metaErr); err != nil {
		return err
	}
	want := headerLen + f.scheme.SumsLen(length)
	if dataSize < length || metaSize < want || exact && (dataSize > length || metaSize > want) {
		return fmt.Errorf("%w: its files have %d and %d bytes, not %d and %d", ErrCorrupt, dataSize, metaSize, length, want)
	}
	return nil
}

// slot is where the CRC of the chunk that holds the byte at offset is stored.
func (f *files) slot(offset int64) int64 {
	return headerLen + offset/int64(f.scheme.ChunkSize)*int64(f.scheme.Width())
}

// readTail gives the stored CRC of the last chunk of length bytes.
func (f *files) readTail(length int64) (uint32, error) {
	if length == 0 || f.scheme.Type == checksum.None {
		return 0, nil
	}
	var crc [4]byte
	err := readFull(f.meta, crc[:], f.slot(length-1))
	return binary.BigEndian.Uint32(crc[:]), err
}

// cut makes the files hold exactly length bytes, durably. In this order, a crash at any step leaves a last CRC that
// matches the start of its chunk, which is what salvage looks for.
func (f *files) cut(length int64, tail uint32) error {
	last, at := appendHeader(nil, f.scheme), int64(0)
	if length > 0 {
		last, at = binary.BigEndian.AppendUint32(nil, tail)[:f.scheme.Width()], f.slot(length-1)
	}
	if err := f.data.Datasync(); err != nil {
		return err
	}
	if _, err := f.meta.WriteAt(last, at); err != nil {
		return err
	}
	if err := shorten(f.meta, at+int64(len(last))); err != nil {
		return err
	}
	return shorten(f.data, length)
}

func shorten(f disk.File, size int64) error {
	if err := f.Truncate(size); err != nil {
		return err
	}
	return f.Datasync()
}

func readFull(f disk.File, dst []byte, offset int64) error {
	n, err := f.ReadAt(dst, offset)
	if n == len(dst) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: a file ends at %d, before %d", ErrCorrupt, offset+int64(n), offset+int64(len(dst)))
	}
	return err
}
