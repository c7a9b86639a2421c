package namespace

import (
	"errors"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// Status describes a file or folder.
type Status struct {
	ID            edit.InodeID
	Name          string // Set in listings of a folder and in walks.
	Folder        bool
	Owner, Group  string
	Mode          edit.Mode
	HasACL        bool
	Modified      int64
	Accessed      int64
	Policy        edit.PolicyID // Its own, or else the nearest ancestor's.
	Children      int
	Length        int64
	Replication   uint16
	BlockSize     int64
	Blocks        int
	Open          bool
	Snapshottable bool
	Snapshot      uint64 // The txid of the snapshot that it was found in, if any. See View.Of.
}

func (v *View) status(n *inode, inherited edit.PolicyID) (s Status) {
	v.fill(&s, n, inherited)
	return s
}

// fill sets every field but the name.
func (v *View) fill(s *Status, n *inode, inherited edit.PolicyID) {
	s.ID, s.Folder, s.Open, s.Owner, s.Group = n.id, n.isFolder, n.isOpen, v.name(n.owner), v.name(n.group)
	s.Mode, s.HasACL, s.Modified, s.Accessed = n.mode, n.acl != "", n.modified, n.accessed
	s.Snapshottable, s.Snapshot = n.snapshottable && v.at == 0, v.at
	if s.Policy = n.policy; s.Policy == 0 {
		s.Policy = inherited
	}
	var c contents
	if s.Children = 0; n.isFolder {
		s.Children = n.childCount()
	} else {
		r := packed.Read(n.body)
		c.read(&r)
	}
	s.Length, s.Replication, s.BlockSize, s.Blocks = c.last.end(), c.replication, c.blockSize, c.blocks
}

func (p *place) status() Status { return p.view.status(p.deepest(), policyAt(p.chain)) }

// Stat gives a NotFound error for a missing path.
func (v *View) Stat(c *Caller, path string) (Status, error) { return v.stat(c, path, false) }

// StatReadable is Stat for a caller who wants a file's blocks: it also needs the right to read the file.
func (v *View) StatReadable(c *Caller, path string) (Status, error) { return v.stat(c, path, true) }

func (v *View) stat(c *Caller, path string, reading bool) (Status, error) {
	p, err := v.existing(c, path, toRead, 0)
	switch {
	case p.path == reservedPath:
		return Status{Folder: true, Mode: edit.Sticky | 0o770}, nil
	case errors.Is(err, Denied) && v.isSuperuser(c):
		// A path through a file. Hadoop tells only the superuser that it does not exist.
		return Status{}, refuse(NotFound, path, "File does not exist: %s", path)
	case err == nil && reading && !p.deepest().isFolder:
		err = v.requireReading(c, &p)
	}
	if err != nil {
		return Status{}, err
	}
	return p.status(), nil
}

// File is StatReadable for a path that must be a file.
func (v *View) File(c *Caller, path string) (Status, error) {
	p, _, err := v.existingFile(c, path, toRead, 0)
	if err == nil {
		err = v.requireReading(c, &p)
	}
	if err != nil {
		return Status{}, err
	}
	return p.status(), nil
}

func (v *View) requireReading(c *Caller, p *place) error {
	if n := p.deepest(); n.hasXAttrs && !v.options.NoPermissions && v.isSuperuser(c) {
		if _, set := p.view.xattr(n, unreadableBySuperuser); set {
			return refuse(Denied, p.path,
				"Access is denied for %s since the superuser is not allowed to perform this operation.", c.User)
		}
	}
	return v.require(c, p.chain, edit.Read)
}

// maxCountedAhead bounds the count of what remains of a listing, so that paging through a folder stays linear.
const maxCountedAhead = 1000

// List calls visit for the entries after the name given, and stops after one for which it returns false. It returns
// how many then remain: exactly on the first page, and up to 1,000 on later ones. A file lists as itself, with no
// name. The status is valid only during the call.
func (v *View) List(c *Caller, path, after string, visit func(*Status) bool) (remaining int, err error) {
	p, err := v.existing(c, path, toRead, 0)
	if p.path == reservedPath {
		v.listReserved(after, visit)
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	top := p.status()
	if !top.Folder {
		visit(&top)
		return 0, nil
	}
	if err := v.require(c, p.chain, edit.Read|edit.Execute); err != nil {
		return 0, err
	}
	from := ""
	if after != "" {
		from = after + "\x01"
	}
	page := listing{visit: visit, first: after == "", total: top.Children}
	if p.deepest().name != snapshotFolder {
		p.view.listEntries(&top, from, &page)
		return page.remaining, nil
	}
	for name, s := range v.snapshotsOf(top.ID, from) {
		if !page.add(new(v.snapshotStatus(top.ID, name, s))) {
			break
		}
	}
	return page.remaining, nil
}

// A listing hands entries to its visitor until the page is full, and then counts what remains.
type listing struct {
	visit            func(*Status) bool
	first, full      bool
	total, remaining int
}

// add reports whether to go on. Once the page is full, it does not look at the status.
func (l *listing) add(s *Status) bool {
	if l.full {
		l.remaining++
		return l.remaining < maxCountedAhead
	}
	l.total--
	if l.full = !l.visit(s); l.full && l.first {
		l.remaining = l.total
		return false
	}
	return true
}

func (v *View) listEntries(parent *Status, from string, page *listing) {
	const namesAtOnce = 1024 // Bytes. Names share their memory, which saves an allocation for each.
	var (
		names  strings.Builder
		cursor packed.Cursor
		n      inode
		s      Status
	)
	for name, e := range v.entries(parent.ID, from) {
		if !page.full {
			if names.Cap()-names.Len() < len(name) {
				names.Reset()
				names.Grow(namesAtOnce)
			}
			names.Write(name)
			s.Name = names.String()[names.Len()-len(name):]
			v.load(&n, e.id, &cursor)
			v.fill(&s, &n, parent.Policy)
		}
		if !page.add(&s) {
			return
		}
	}
}

func (v *View) listReserved(after string, visit func(*Status) bool) {
	for _, path := range []string{inodesPath, rawPath} {
		if _, name := splitPath(path); name > after {
			visit(&Status{Name: name, Folder: true, Group: v.options.Supergroup, Mode: 0o770})
		}
	}
}

// Share is a part of a Summary.
type Share struct{ Files, Folders, Length, Space int64 }

// Summary is what a subtree holds and may hold, with what only its snapshots hold.
type Summary struct {
	Files, Folders int64
	Length         int64
	Space          int64 // Bytes of all replicas. A block being written counts as full.
	ByType         [edit.StorageTypes]int64
	Quota          edit.Quota
	InSnapshots    Share // What was deleted or renamed. As in Apache HDFS, it leaves out what was truncated.
}

// Summary takes constant time for the superuser. For others it checks that they may list every folder below.
func (v *View) Summary(c *Caller, path string) (Summary, error) {
	p, err := v.existing(c, path, toRead, 0)
	if err == nil && !v.exempt(c) {
		err = (&subtreeCheck{v: p.view, caller: c}).below(p.chain, 0)
	}
	if err != nil {
		return Summary{}, err
	}
	n := p.deepest()
	var charged charge
	if p.view.at == 0 && n.name != snapshotFolder {
		charged = v.chargeAt(p.chain)
	}
	u := n.usage()
	u.add(&charged.usage, 1)
	s := Summary{
		Files: u.files, Folders: u.folders, Length: u.length, Space: u.space, ByType: u.under(policyAt(p.chain)).byType, Quota: unlimited(),
		InSnapshots: Share{charged.files, charged.folders, charged.length, charged.space - charged.cut},
	}
	if n.isFolder {
		f := n.folder()
		s.Quota = f.limits()
	}
	return s, nil
}

// Walk visits path and all below it, parents first and in name order, until visit returns an error.
// It refuses a folder that the caller may not list.
func (v *View) Walk(c *Caller, path string, visit func(path string, s *Status) error) error {
	p, err := v.existing(c, path, toRead, 0)
	if err != nil {
		return err
	}
	if p.deepest().name == snapshotFolder {
		return refuse(InvalidArgument, p.path, "%s is a list of snapshots: name one of them", p.path)
	}
	return p.view.walk(c, p.chain, p.path, policyAt(p.chain), visit)
}

func (v *View) walk(c *Caller, chain []inode, path string, inherited edit.PolicyID, visit func(string, *Status) error) error {
	n := &chain[len(chain)-1]
	s := v.status(n, inherited)
	s.Name = n.name
	if err := visit(path, &s); err != nil || !n.isFolder {
		return err
	}
	if err := v.require(c, chain, edit.Read|edit.Execute); err != nil {
		return err
	}
	chain = slices.Grow(chain, 1)
	for name, e := range v.entries(n.id, "") {
		child, _ := v.inode(e.id)
		child.name = string(name)
		if err := v.walk(c, append(chain, child), joinPath(path, child.name), s.Policy, visit); err != nil {
			return err
		}
	}
	return nil
}
