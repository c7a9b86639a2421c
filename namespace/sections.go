package namespace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// A view is stored as sections, each of which can be parsed alone. They hold the pages and leaves just as they are
// in memory, so saving and loading do little more than copy. A section starts with its kind:
//
//	counters: txid | last inode | last block | last stamp | unreclaimed | held inodes | held space |
//	          snapshots | next snapshot | sweep | last edit | (first | last | count) of each generation
//	names:    name...
//	inodes:   (page number | page)...
//	a table:  leaf...
const (
	countersSection = iota
	namesSection
	inodesSection
	firstTableSection
)

// sectionTarget is the size past which a section ends.
const sectionTarget = 1 << 20

func (v *View) appendCounters(w packed.Writer) packed.Writer {
	w = w.Uint(v.txid).Uint(uint64(v.lastInode)).Uint(uint64(v.lastBlock)).Uint(uint64(v.lastStamp)).Int(v.unreclaimed)
	w = w.Int(v.held.Inodes).Int(v.held.Space).Uint(uint64(v.snapshots)).Uint(v.nextSnapshot)
	w = w.Uint(v.sweep.passes).Uint(v.sweep.table).Text(v.sweep.next).Int(v.lastEdit)
	for _, g := range v.generations {
		w = w.Int(g.first).Int(g.last).Uint(uint64(g.count))
	}
	return w
}

func (v *View) readCounters(r *packed.Reader) {
	v.txid, v.lastInode, v.lastBlock = r.Uint(), edit.InodeID(r.Uint()), edit.BlockID(r.Uint())
	v.lastStamp, v.unreclaimed = edit.Stamp(r.Uint()), r.Int()
	v.held, v.snapshots, v.nextSnapshot = Held{Inodes: r.Int(), Space: r.Int()}, int(r.Uint()), r.Uint()
	v.sweep = sweep{passes: r.Uint(), table: r.Uint() % pastTables, next: strings.Clone(r.Text())}
	v.lastEdit = r.Int()
	for i := range v.generations {
		v.generations[i] = generation{first: r.Int(), last: r.Int(), count: int(r.Uint())}
	}
}

// Sections yields the view's stored form. Each section belongs to the receiver.
func (v *View) Sections() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		w := v.appendCounters(packed.Writer{countersSection})
		// room ends the section if it is full or of another kind. It reports whether more is wanted.
		room := func(kind int) bool {
			if int(w[0]) == kind && len(w) < sectionTarget {
				return true
			}
			full := w
			w = append(make(packed.Writer, 0, min(len(full), sectionTarget)*9/8), byte(kind))
			return yield(full)
		}
		for _, name := range v.names {
			if !room(namesSection) {
				return
			}
			w = w.Text(name)
		}
		for number, page := range v.inodes.Pages() {
			if !room(inodesSection) {
				return
			}
			w = w.Uint(number).Text(page)
		}
		for table := range v.tables {
			for leaf := range v.tables[table].Leaves() {
				if !room(firstTableSection + table) {
					return
				}
				w = w.Text(leaf)
			}
		}
		yield(w)
	}
}

// Section is a parsed part of a view.
type Section struct {
	kind     uint64
	counters View
	texts    []string // Names, or pages
	numbers  []uint64 // with their numbers.
	leaves   packed.Run
}

// ParseSection reads one of Sections, and keeps no reference to it. Calls may run in parallel.
func ParseSection(data []byte) (*Section, error) { return parseSection(string(data), strings.Clone) }

// BorrowSection is ParseSection without the copying: the view will point into data.
func BorrowSection(data string) (*Section, error) {
	return parseSection(data, func(text string) string { return text })
}

func parseSection(data string, keep func(string) string) (*Section, error) {
	r := packed.Read(data)
	s := &Section{kind: r.Uint()}
	valid := s.kind < firstTableSection+tableCount
	for valid && r.More() {
		switch s.kind {
		case countersSection:
			s.counters.readCounters(&r)
			valid = !r.More()
		case namesSection:
			s.texts = append(s.texts, keep(r.Text()))
		case inodesSection:
			s.numbers, s.texts = append(s.numbers, r.Uint()), append(s.texts, keep(r.Text()))
			valid = packed.ValidPage(s.texts[len(s.texts)-1])
		default:
			valid = s.leaves.Add(keep(r.Text()))
		}
	}
	if !valid || r.Overrun() {
		return nil, fmt.Errorf("a section of kind %d is malformed", s.kind)
	}
	return s, nil
}

// Assemble builds a view from all its sections, in their order. Fork it to give it options.
func Assemble(sections []*Section) (*View, error) {
	if len(sections) == 0 || sections[0].kind != countersSection {
		return nil, errors.New("the counters are missing")
	}
	v, owner := sections[0].counters, new(packed.Owner)
	v.options = new(Options)
	var runs [tableCount]packed.Run
	for _, s := range sections[1:] {
		switch s.kind {
		case countersSection:
			return nil, errors.New("the counters come twice")
		case namesSection:
			v.names = append(v.names, s.texts...)
		case inodesSection:
			for i, page := range s.texts {
				v.inodes.SetPage(owner, s.numbers[i], page)
			}
		default:
			if !runs[s.kind-firstTableSection].Extend(&s.leaves) {
				return nil, fmt.Errorf("sections of kind %d are out of order", s.kind)
			}
		}
	}
	for table := range runs {
		v.tables[table] = runs[table].Sorted()
	}
	if root, _ := v.inode(RootID); !root.isFolder || root.parent != 0 {
		return nil, errors.New("the root folder is missing")
	}
	return &v, nil
}

// Digest is a SHA-256 of every stored field, leases and retry records included.
func (v *View) Digest() [sha256.Size]byte {
	hash := sha256.New()
	w := v.appendCounters(nil).Uint(uint64(len(v.names)))
	for _, name := range v.names {
		w = w.Text(name)
	}
	hash.Write(w)
	for id, record := range v.inodes.All() {
		w = w[:0].Uint(inodesSection).Uint(id).Text(record)
		hash.Write(w)
	}
	for table := range v.tables {
		for k, value := range v.tables[table].From(nil) {
			w = w[:0].Uint(uint64(firstTableSection + table)).Bytes(k).Text(value)
			hash.Write(w)
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}
