package namespace

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

const (
	reservedPath   = "/.reserved"
	snapshotFolder = ".snapshot"
	rawPath        = reservedPath + "/raw"
	inodesPath     = reservedPath + "/.inodes"
)

// A place is a path, resolved as far as it exists.
type place struct {
	view    *View   // What the chain's end was read from: a snapshot, if the path leads into one.
	path    string  // Canonical.
	chain   []inode // From the root down, each with its name.
	missing string  // The components below the chain, if any.
}

func (p *place) found() bool { return p.missing == "" }

// deepest is the inode at the path if it is found, and else its nearest ancestor.
func (p *place) deepest() *inode { return &p.chain[len(p.chain)-1] }

// ancestors are the folders above the path that exist.
func (p *place) ancestors() []inode {
	if p.found() {
		return p.chain[:len(p.chain)-1]
	}
	return p.chain
}

func (p *place) isRoot() bool { return p.path == "/" }

func (p *place) parentExists() bool { return !strings.Contains(p.missing, "/") }

func pathOf(chain []inode) string {
	if len(chain) <= 1 {
		return "/"
	}
	length := 0
	for i := range chain {
		length += 1 + len(chain[i].name)
	}
	var path strings.Builder
	path.Grow(length)
	for i := range chain[1:] {
		path.WriteByte('/')
		path.WriteString(chain[i+1].name)
	}
	return path.String()
}

func joinPath(parent, name string) string { return strings.TrimSuffix(parent, "/") + "/" + name }

func splitPath(path string) (parent, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

// within reports whether path is top or lies below it.
func within(path, top string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(top, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// intent is what a path is resolved for.
type intent uint8

const (
	toRead intent = iota
	toChange
	toCreate
)

// resolve follows a path, and checks that the caller may pass through every folder above it.
func (v *View) resolve(c *Caller, given string, purpose intent) (place, error) {
	if purpose == toCreate {
		if err := checkNewPath(given); err != nil {
			return place{}, err
		}
	}
	path, err := v.canonical(given)
	if err != nil {
		return place{}, err
	}
	if purpose != toRead {
		if path == reservedPath {
			return place{}, refuse(InvalidPath, path, "Invalid path name %s", path)
		}
		if within(given, rawPath) {
			if err := v.CheckSuperuser(c); err != nil {
				return place{}, err
			}
		}
	}
	if purpose != toRead && strings.Contains(path, "/"+snapshotFolder+"/") {
		return place{}, refuse(SnapshotReadOnly, path, "Modification on a read-only snapshot is disallowed")
	}
	p := v.follow(path)
	if purpose == toRead && p.deepest().snapshottable {
		v.followSnapshot(&p)
	}
	return p, v.requirePassage(c, &p, purpose)
}

func (v *View) requirePassage(c *Caller, p *place, purpose intent) error {
	above, exempt := p.ancestors(), v.exempt(c)
	for i := range above {
		if !above[i].isFolder {
			kind := Denied
			if purpose == toCreate {
				kind = ParentNotFolder
			}
			return refuse(kind, p.path, "%s (is not a directory)", pathOf(above[:i+1]))
		}
		if !exempt && !v.allows(c, &above[i], edit.Execute) {
			return v.denied(c, above[:i+1], edit.Execute)
		}
	}
	return nil
}

// existing is resolve for a path that must exist, and on which the caller needs the given rights.
func (v *View) existing(c *Caller, path string, purpose intent, want edit.Action) (place, error) {
	p, err := v.resolve(c, path, purpose)
	if err != nil {
		return p, err
	}
	if !p.found() {
		return p, refuse(NotFound, p.path, "File does not exist: %s", p.path)
	}
	return p, v.require(c, p.chain, want)
}

// existingFile is existing for a path that must be a file.
func (v *View) existingFile(c *Caller, path string, purpose intent, want edit.Action) (place, file, error) {
	p, err := v.existing(c, path, purpose, want)
	if err != nil {
		return p, file{}, err
	}
	if p.deepest().isFolder {
		return p, file{}, refuse(NotFound, p.path, "Path is not a file: %s", p.path)
	}
	return p, p.deepest().file(), nil
}

// existingFolder is existing for a path that must be a folder.
func (v *View) existingFolder(c *Caller, path string, purpose intent) (place, error) {
	p, err := v.resolve(c, path, purpose)
	switch {
	case err != nil:
	case !p.found():
		err = refuse(NotFound, p.path, "Directory does not exist: %s", p.path)
	case !p.deepest().isFolder:
		err = refuse(NotFolder, p.path, "`%s': Is not a directory", p.path)
	}
	return p, err
}

// follow looks up a canonical path.
func (v *View) follow(path string) place {
	const usualDepth = 64
	p := place{view: v, path: path, chain: make([]inode, 1, 1+min(strings.Count(path, "/"), usualDepth)), missing: path[1:]}
	v.load(p.deepest(), RootID, new(packed.Cursor))
	p.descend()
	return p
}

func (p *place) descend() {
	for p.missing != "" {
		name, below, _ := strings.Cut(p.missing, "/")
		parent := p.deepest().id
		p.chain = append(p.chain, inode{})
		if !p.view.step(p.deepest(), parent, name, below != "") {
			p.chain = p.chain[:len(p.chain)-1]
			return
		}
		p.missing = below
	}
}

// canonical drops needless slashes, and replaces a reserved prefix by what it stands for.
func (v *View) canonical(path string) (string, error) {
	if !strings.HasPrefix(path, "/") {
		return "", refuse(InvalidPath, path, "Invalid path name %q: it must be absolute", path)
	}
	if strings.Contains(path, "//") || strings.HasSuffix(path, "/") {
		path = "/" + strings.Join(strings.FieldsFunc(path, func(r rune) bool { return r == '/' }), "/")
	}
	if within(path, rawPath) {
		return "/" + strings.TrimPrefix(path[len(rawPath):], "/"), nil
	}
	rest, byID := strings.CutPrefix(path, inodesPath+"/")
	if !byID {
		return path, nil
	}
	number, below, _ := strings.Cut(rest, "/")
	id, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return "", refuse(NotFound, path, "Invalid inode path: %s", path)
	}
	chain, ok := v.chainOf(edit.InodeID(id))
	switch {
	case !ok:
		return "", refuse(NotFound, path, "File for given inode path does not exist: %s", path)
	case below == "":
		return pathOf(chain), nil
	case below == "..":
		return pathOf(chain[:len(chain)-1]), nil
	}
	return joinPath(pathOf(chain), below), nil
}

func checkNewPath(path string) error {
	if len(path) > MaxPathLength || strings.Count(path, "/") > MaxPathDepth {
		return refuse(Refused, path, "Pathname too long. Limit %d characters, %d levels.", MaxPathLength, MaxPathDepth)
	}
	valid := utf8.ValidString(path) && !strings.ContainsAny(path, ":\x00") && !strings.Contains(path, "//")
	for name := range strings.SplitSeq(path, "/") {
		valid = valid && name != "." && name != ".."
	}
	if !valid {
		return refuse(InvalidPath, path, "Invalid path name Invalid file name: %s", path)
	}
	return nil
}

// chainOf returns the inodes from the root down to id, unless it is deleted. For a closed file it has to scan the
// names in its folder.
func (v *View) chainOf(id edit.InodeID) ([]inode, bool) {
	chain := make([]inode, 0, 6)
	for at := id; at != 0; at = chain[len(chain)-1].parent {
		n, ok := v.inode(at)
		if !ok {
			return nil, false
		}
		chain = append(chain, n)
	}
	if slices.Reverse(chain); len(chain) == 0 || chain[0].id != RootID {
		return nil, false
	}
	if n := &chain[len(chain)-1]; !n.storesName() {
		for name, e := range v.entries(n.parent, "") {
			if e.id == id {
				n.name = string(name)
				break
			}
		}
	}
	return chain, true
}

// Path returns an inode's path, unless it is deleted.
func (v *View) Path(id edit.InodeID) (string, bool) {
	chain, ok := v.chainOf(id)
	if !ok {
		return "", false
	}
	return pathOf(chain), true
}
