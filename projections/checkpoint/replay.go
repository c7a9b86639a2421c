package checkpoint

import (
	"errors"
	"fmt"
	"io"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/segment"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Replay applies one of the journal's records to a tree.
func Replay(tree *namespace.Tree, record journal.Record) (changes []edit.BlockChange, err error) {
	if record.Marker {
		tree.Skip(uint64(record.Txid))
		return nil, nil
	}
	e, err := edit.Decode(record.Data)
	if err == nil {
		_, changes, err = tree.Apply(uint64(record.Txid), e)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot replay txid %d: %w", record.Txid, err)
	}
	return changes, nil
}

// A replay applies records that may be damaged, and always has the state after the last good one.
type replay struct {
	tree  *namespace.Tree
	view  *namespace.View
	known uint64 // The highest txid that it has come across.
}

func newReplay(from *namespace.View) *replay {
	return &replay{tree: from.Fork(namespace.Options{}), view: from, known: from.Txid()}
}

func (r *replay) next() journal.Txid { return journal.Txid(r.view.Txid() + 1) }

func (r *replay) apply(record journal.Record) error {
	if _, err := Replay(r.tree, record); err != nil {
		r.tree = r.view.Fork(namespace.Options{})
		return err
	}
	r.view = r.tree.View()
	return nil
}

// applyFiles takes each record from whichever file has it undamaged, and returns why it can go no further.
func (r *replay) applyFiles(d disk.Disk, files []editsFile) error {
	for {
		start := r.next()
		cause := fmt.Errorf("no log or copy of it has txid %d", start)
		for _, file := range files {
			r.known = max(r.known, uint64(file.last))
			if file.last == 0 || file.first <= r.next() && r.next() <= file.last {
				if err := r.applyFile(d, file.path); err != nil {
					cause = fmt.Errorf("%s: %w", file.path, err)
				}
			}
		}
		if r.next() == start {
			return cause
		}
	}
}

func (r *replay) applyFile(d disk.Disk, path string) error {
	reader, err := segment.Open(d, path)
	if err != nil {
		return err
	}
	defer reader.Close()
	var refusal error
	for {
		first, records, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return refusal
		} else if err != nil {
			return errors.Join(refusal, err)
		}
		for record := range records.All(first) {
			r.known = max(r.known, uint64(record.Txid))
			if record.Txid == r.next() {
				refusal = r.apply(record)
			}
		}
	}
}
