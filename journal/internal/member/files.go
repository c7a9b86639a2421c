package member

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/segment"
)

// The small files beside the segments. Each is two lines: the format's name
// and version with the CRC32C of the rest, and one JSON value.
const (
	currentDir      = "current"
	versionFile     = "VERSION" // Written last: without it there is no log.
	promiseFile     = "last-promised-epoch"
	membershipFile  = "membership"
	firstPrefix     = "first-txid-" // An empty file whose name ends in the txid: a full disk can still rename it.
	cursorsFile     = "cursors"
	paxosDir        = "paxos"
	writerEpochFile = "last-writer-epoch" // A hint: never synced.
	committedFile   = "committed-txid"    // A hint: never synced.
	damagedSuffix   = ".damaged"

	fileHeading = "tuskfs-journal 1 %08x\n"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A folder is one log's current/.
type folder struct {
	disk disk.Disk
	dir  string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func firstFile(first segment.Txid) string { return fmt.Sprint(firstPrefix, first) }

func encodeFile(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err) // Our own plain structs always encode.
	}
	body = append(body, '\n')
	return append(fmt.Appendf(nil, fileHeading, crc32.Checksum(body, castagnoli)), body...)
}

func (f folder) save(name string, value any) error {
	return disk.WriteFile(f.disk, f.path(name), encodeFile(value))
}

// hint saves a value whose loss costs nothing but time.
func (f folder) hint(name string, value any) {
	if file, err := f.disk.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE); err == nil {
		data := encodeFile(value)
		_, _ = file.WriteAt(data, 0)
		_ = file.Truncate(int64(len(data)))
		_ = file.Close()
	}
}

func (f folder) load(name string, value any) error {
	data, err := disk.ReadFile(f.disk, f.path(name))
	if err != nil {
		return err
	}
	_, body, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.HasPrefix(data, fmt.Appendf(nil, fileHeading, crc32.Checksum(body, castagnoli))) || json.Unmarshal(body, value) != nil {
		return fmt.Errorf("%w: %s is damaged, or not version 1 of TuskFS's format (Apache's cannot be read)", segment.ErrCorrupt, f.path(name))
	}
	return nil
}

func (f folder) loadIfPresent(name string, value any) error {
	if err := f.load(name, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f folder) remove(name string) error { return disk.RemoveAll(f.disk, f.path(name)) }

func (f folder) eachEntry(visit func(name string) error) error {
	entries, err := f.disk.ReadDir(f.dir)
	for _, entry := range entries {
		err = errors.Join(err, visit(entry.Name()))
	}
	return err
}

func (f folder) hasSegments() (found bool) {
	_ = f.eachEntry(func(name string) error { // A folder that cannot be listed cannot be formatted either.
		_, _, isSegment := segment.ParseName(name)
		found = found || isSegment
		return nil
	})
	return found
}
