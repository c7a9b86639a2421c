package client

import (
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// A listing is one page of a folder. It is decoded by hand, because as generated messages its entries cost six times
// what the NameNode spends on them. A test holds this against fileStatus.
type listing struct {
	entries []FileStatus
	last    string // The last entry's name.
	more    bool
}

// leastEntry is about the size of a short encoded entry.
const leastEntry = 50

// decodeListing reads a DirectoryListing.
func decodeListing(folder string, encoded []byte) (listing, error) {
	l := listing{entries: make([]FileStatus, 0, len(encoded)/leastEntry)}
	ended := false
	for len(encoded) > 0 {
		f, err := wire.NextField(&encoded)
		switch {
		case err != nil:
		case f.Number == 1:
			err = l.add(folder, f.Bytes)
		case f.Number == 2:
			l.more, ended = f.Value > 0, true
		}
		if err != nil {
			return listing{}, fmt.Errorf("malformed listing: %w", err)
		}
	}
	if !ended {
		return listing{}, errors.New("malformed listing: it does not say whether more follows")
	}
	return l, nil
}

// add reads an HdfsFileStatus.
func (l *listing) add(folder string, encoded []byte) error {
	const required = 1<<9 - 1<<1 // Fields 1 to 8.
	s, seen := FileStatus{Children: -1}, 0
	if len(l.entries) > 0 { // Most entries can share these with the one before.
		s.Owner, s.Group = l.entries[len(l.entries)-1].Owner, l.entries[len(l.entries)-1].Group
	}
	for len(encoded) > 0 {
		f, err := wire.NextField(&encoded)
		switch seen |= 1 << f.Number; f.Number {
		case 1:
			s.IsDir = f.Value == uint64(wire.FileType_IS_DIR)
		case 2:
			l.last = string(f.Bytes)
		case 3:
			s.Size = int64(f.Value)
		case 4:
			if err == nil {
				f, err = wire.NextField(&f.Bytes)
			}
			s.Perm = Perm(f.Value) & permBits
		case 5:
			setText(&s.Owner, f.Bytes)
		case 6:
			setText(&s.Group, f.Bytes)
		case 7:
			s.ModTime = time.UnixMilli(int64(f.Value))
		case 8:
			s.AccessTime = time.UnixMilli(int64(f.Value))
		case 10:
			s.Replication = int(uint32(f.Value))
		case 11:
			s.BlockSize = int64(f.Value)
		case 13:
			s.ID = f.Value
		case 14:
			s.Children = int(int32(f.Value))
		case 18:
			s.HasACL = f.Value&hasACLFlag != 0
		}
		if err != nil {
			return err
		}
	}
	if seen&required != required {
		return errors.New("an entry lacks a required field")
	}
	s.Path = path.Join(folder, l.last)
	l.entries = append(l.entries, s)
	return nil
}

func setText(text *string, to []byte) {
	if *text != string(to) {
		*text = string(to)
	}
}
