package namespace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Change is how a path differs between two snapshots. The values are Hadoop's labels.
type Change string

// The changes.
const (
	Modified Change = "M"
	Created  Change = "+"
	Removed  Change = "-"
	Renamed  Change = "R"
)

// Difference is one line of a comparison. Its paths are relative to the folder compared, which itself is "".
type Difference struct {
	Change Change
	Path   string
	To     string // Of a rename.
}

// Comparison is what Diff finds.
type Comparison struct {
	Forwards  []Difference // From the earlier side to the later.
	Backwards bool         // It was asked for the other way round.
}

// Lines returns the differences in the direction that was asked for.
func (c Comparison) Lines() []Difference {
	all := slices.Clone(c.Forwards)
	for i := 0; c.Backwards && i < len(all); i++ {
		switch line := &all[i]; line.Change {
		case Created:
			line.Change = Removed
		case Removed:
			line.Change = Created
		case Renamed:
			line.Path, line.To = line.To, line.Path
		case Modified:
		}
	}
	return all
}

// Diff compares a folder in two snapshots, of it or of a folder above it. An empty name stands for the present.
// It visits only folders in which something has changed, but checks that an ordinary caller may list them all.
func (v *View) Diff(c *Caller, path, from, to string) (Comparison, error) {
	p, err := v.existingFolder(c, path, toRead)
	if err != nil {
		return Comparison{}, err
	}
	root := slices.IndexFunc(p.chain, func(n inode) bool { return n.snapshottable })
	if root < 0 || strings.Contains(p.path+"/", "/"+snapshotFolder+"/") {
		return Comparison{}, refuse(SnapshotRefused, p.path, "The path %s is neither snapshottable nor under a snapshot root!", p.path)
	}
	early, err := v.compared(c, &p, root, from)
	if err != nil {
		return Comparison{}, err
	}
	late, err := v.compared(c, &p, root, to)
	if err != nil || from == to {
		return Comparison{}, err
	}
	backwards := early.at == 0 || late.at != 0 && late.at < early.at
	if backwards {
		early, late = late, early
	}
	d := differ{early: early, late: late, top: p.deepest().id, names: childNames{}, renamed: map[edit.InodeID]bool{}}
	if d.compare(d.top, ""); d.count > MaxDifferences {
		return Comparison{}, refuse(SnapshotRefused, p.path, "There are more than %d differences: compare a folder further down", MaxDifferences)
	}
	return Comparison{d.report(), backwards}, nil
}

// compared returns one side of a comparison, once it is clear that the caller may see it.
func (v *View) compared(c *Caller, p *place, root int, name string) (*View, error) {
	side, chain := v, p.chain
	if name != "" {
		s := v.snapshotNamed(p.chain[root].id, name)
		if !s.exists() {
			return nil, refuse(SnapshotRefused, p.path, "Cannot find the snapshot of directory %s with name %s", pathOf(p.chain[:root+1]), name)
		}
		// The folder is compared under the path that it had then, which the caller must be able to follow.
		at := differ{late: v.asOf(s.txid), top: p.chain[root].id, names: childNames{}}
		below, found := at.latePath(p.deepest().id)
		if !found && root < len(p.chain)-1 || p.deepest().id > s.lastInode {
			return nil, refuse(NotFound, p.path, "The directory %s is not in the snapshot %s", p.path, name)
		}
		then, err := v.existingFolder(c, joinPath(pathOf(p.chain[:root+1]), snapshotFolder+"/"+name+"/"+below), toRead)
		if err != nil {
			return nil, err
		}
		side, chain = then.view, then.chain
	}
	if v.exempt(c) {
		return side, nil
	}
	return side, (&subtreeCheck{v: side, caller: c}).below(chain, 0)
}

// A differ walks the earlier side, and follows each inode to wherever the later side has it.
type differ struct {
	early, late *View
	top         edit.InodeID
	names       childNames // Of the later side.
	renamed     map[edit.InodeID]bool
	modified    []modification
	count       int
	// No inode from the one id until the other has a past.
	sameFrom, sameUntil edit.InodeID
}

// childNames holds the names of entries, by folder.
type childNames map[edit.InodeID]map[edit.InodeID]string

type named struct {
	id   edit.InodeID
	name string
}

type modification struct {
	path    string
	arrived []named
	left    []Difference
}

func relative(parent, name string) string { return strings.TrimPrefix(parent+"/"+name, "/") }

func (d *differ) compare(id edit.InodeID, path string) {
	before, _ := d.early.inode(id)
	after, _ := d.late.inode(id)
	if d.count > MaxDifferences || after.isFolder && after.folder().touched <= d.early.at {
		return
	}
	m := modification{path: path}
	if after.isFolder {
		d.compareEntries(id, &m)
	}
	if entries := len(m.arrived) + len(m.left); entries > 0 || d.differs(&before, &after) {
		d.modified = append(d.modified, m)
		d.count += 1 + entries
	}
}

// compareEntries looks up on both sides only the names that have a past. Every other entry is as the present has it.
func (d *differ) compareEntries(id edit.InodeID, m *modification) {
	var changed []string
	for k := range d.early.rows(pastEntryTable, keyOf(id)) {
		if row, until := k.splitPast(); until > d.early.at && len(row) >= idBytes {
			changed = append(changed, string(row[idBytes:]))
		}
	}
	changed = slices.Compact(changed)
	for _, name := range changed {
		d.compareEntry(id, name, m)
	}
	for name, e := range d.early.asOf(0).entries(id, "") {
		for len(changed) > 0 && changed[0] < string(name) {
			changed = changed[1:]
		}
		if (len(changed) == 0 || changed[0] != string(name)) && (e.folder || d.hasPast(e.id)) {
			d.compare(e.id, relative(m.path, string(name)))
		}
	}
}

func (d *differ) compareEntry(parent edit.InodeID, name string, m *modification) {
	old, was := d.early.row(entryTable, keyOf(parent).text(name))
	now, is := d.late.row(entryTable, keyOf(parent).text(name))
	if is && now != old {
		m.arrived = append(m.arrived, named{readEntry(now).id, name})
	}
	if !was {
		return
	}
	if id, path := readEntry(old).id, relative(m.path, name); now == old {
		d.compare(id, path)
	} else if to, moved := d.latePath(id); moved {
		d.renamed[id] = true
		m.left = append(m.left, Difference{Renamed, path, to})
		d.compare(id, path)
	} else {
		m.left = append(m.left, Difference{Change: Removed, Path: path})
	}
}

// hasPast tells whether any snapshot shows a file otherwise than the present does. One look-up mostly answers for many.
func (d *differ) hasPast(id edit.InodeID) bool {
	if id < d.sameFrom || id >= d.sameUntil {
		d.sameFrom, d.sameUntil = id, forever
		for _, table := range [...]int{pastInodeTable, pastXAttrTable} {
			if next, _, _ := d.early.firstRow(table, keyOf(id)); next != nil {
				d.sameUntil = min(d.sameUntil, edit.InodeID(next.numberAt(0)))
			}
		}
	}
	return id == d.sameUntil
}

// differs ignores times, as Hadoop does.
func (d *differ) differs(a, b *inode) bool {
	switch {
	case a.owner != b.owner || a.group != b.group || a.mode != b.mode || a.acl != b.acl || a.policy != b.policy:
		return true
	case (a.hasXAttrs || b.hasXAttrs) && !slices.Equal(d.early.xattrs(a), d.late.xattrs(b)):
		return true
	case a.isFolder:
		return a.folder().quota != b.folder().quota
	}
	old, now := a.file(), b.file()
	return old.length() != now.length() || old.replication != now.replication || now.last.Length > 0 && old.last.ID != now.last.ID
}

// latePath finds an inode on the later side, if it is still below the top.
func (d *differ) latePath(id edit.InodeID) (path string, found bool) {
	for id != d.top {
		n, ok := d.late.inode(id)
		if !ok || n.parent == 0 || d.late.at != 0 && n.moved > d.late.at {
			return "", false
		}
		if n.name == "" {
			n.name = d.lateNames(n.parent)[id]
		}
		if n.name == "" {
			return "", false
		}
		id, path = n.parent, strings.TrimSuffix(n.name+"/"+path, "/")
	}
	return path, path != ""
}

func (d *differ) lateNames(parent edit.InodeID) map[edit.InodeID]string {
	if d.names[parent] == nil {
		d.names[parent] = map[edit.InodeID]string{}
		for name, e := range d.late.entries(parent, "") {
			d.names[parent][e.id] = string(name)
		}
	}
	return d.names[parent]
}

// report is in Hadoop's order: level by level, each folder followed by what came to it and then by what left it.
func (d *differ) report() (all []Difference) {
	slices.SortFunc(d.modified, func(a, b modification) int {
		x, y := strings.Split(a.path, "/"), strings.Split(b.path, "/")
		return cmp.Or(cmp.Compare(len(x), len(y)), slices.Compare(x, y))
	})
	for _, m := range d.modified {
		all = append(all, Difference{Change: Modified, Path: m.path})
		for _, child := range m.arrived {
			if !d.renamed[child.id] {
				all = append(all, Difference{Change: Created, Path: relative(m.path, child.name)})
			}
		}
		all = append(all, m.left...)
	}
	return all
}
