package segment

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"

	"github.com/tuskfs/tuskfs/journal/disk"
)

// Records yields the records of the segment at path, each valid until the next. It ends with an error if the file is
// damaged, or holds less than a finalized segment's name promises.
func Records(d disk.Disk, path string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := readAll(d, path, func(r Record) bool { return yield(r, nil) }); err != nil {
			yield(Record{}, fmt.Errorf("read %s: %w", path, err))
		}
	}
}

func readAll(d disk.Disk, path string, visit func(Record) bool) error {
	reader, err := Open(d, path)
	if err != nil {
		return err
	}
	defer reader.Close()
	_, promised, _ := ParseName(filepath.Base(path))
	for next := reader.First; ; {
		first, records, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && next <= promised:
			return fmt.Errorf("%w: it ends before txid %d", ErrCorrupt, next)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		for record := range records.All(first) {
			if next = record.Txid + 1; !visit(record) {
				return nil
			}
		}
	}
}
