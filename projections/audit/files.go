package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/segment"
)

type segmentFile struct {
	path  string
	first journal.Txid
}

// ReadFiles yields the records of segment files, and of the segments in folders, from txid from (0 for the oldest). Each
// comes once and in order, however the files overlap. A gap is an error. A batch is valid until the next.
func ReadFiles(d disk.Disk, paths []string, from journal.Txid) iter.Seq2[journal.Batch, error] {
	return func(yield func(journal.Batch, error) bool) {
		files, err := findSegments(d, paths)
		if err == nil {
			err = readSegments(d, files, from, func(r journal.Record) bool { return yield(journal.Batch{Records: []journal.Record{r}}, nil) })
		}
		if err != nil {
			yield(journal.Batch{}, err)
		}
	}
}

func readSegments(d disk.Disk, files []segmentFile, from journal.Txid, visit func(journal.Record) bool) error {
	next := cmp.Or(from, files[0].first)
	for i, file := range files {
		if file.first > next {
			return fmt.Errorf("no segment holds txids %d to %d, before %s", next, file.first-1, file.path)
		}
		// A later segment overrules the end of an earlier one, which its writer may have failed to commit.
		overruled := slices.IndexFunc(files[i:], func(later segmentFile) bool { return later.first > file.first })
		if overruled > 0 && files[i+overruled].first <= next {
			continue
		}
		for record, err := range segment.Records(d, file.path) {
			if err != nil {
				return err
			}
			if overruled > 0 && record.Txid >= files[i+overruled].first {
				break
			}
			if record.Txid == next {
				if next++; !visit(record) {
					return nil
				}
			}
		}
	}
	return nil
}

func findSegments(d disk.Disk, paths []string) (files []segmentFile, err error) {
	for _, path := range paths {
		info, err := d.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			found, err := segmentsIn(d, path)
			if files = append(files, found...); err != nil {
				return nil, err
			}
			continue
		}
		reader, err := segment.Open(d, path)
		if err != nil {
			return nil, err
		}
		files = append(files, segmentFile{path, reader.First})
		_ = reader.Close() // It was only read.
	}
	slices.SortStableFunc(files, func(a, b segmentFile) int { return cmp.Compare(a.first, b.first) })
	return files, nil
}

// segmentsIn looks in the folder's `current`, if it has one.
func segmentsIn(d disk.Disk, folder string) (files []segmentFile, err error) {
	entries, err := d.ReadDir(filepath.Join(folder, "current"))
	if errors.Is(err, fs.ErrNotExist) {
		entries, err = d.ReadDir(folder)
	} else {
		folder = filepath.Join(folder, "current")
	}
	for _, entry := range entries {
		if first, _, ok := segment.ParseName(entry.Name()); ok {
			files = append(files, segmentFile{filepath.Join(folder, entry.Name()), first})
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no segment, such as edits_inprogress_N", folder)
	}
	return files, err
}
