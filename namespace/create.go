package namespace

import (
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Modes are the permissions that a client asks for.
type Modes struct {
	Masked      edit.Mode // After the client's umask.
	Unmasked    edit.Mode // Before it. Under a default ACL, this one counts.
	HasUnmasked bool
}

const modeBits edit.Mode = edit.Sticky | 0o777

// forParents returns the modes of folders that are made along the way, which their owner must be able to fill.
func (m Modes) forParents() Modes {
	m.Masked = m.Masked&^edit.Sticky | 0o300
	return m
}

// Mkdirs gives no edit if the folder exists.
func (t *Tree) Mkdirs(c *Caller, path string, modes Modes, createParents bool) (*edit.Edit, error) {
	v := &t.v
	p, err := v.resolve(c, path, toCreate)
	if err != nil {
		return nil, err
	}
	if p.found() {
		if !p.deepest().isFolder {
			return nil, refuse(Exists, p.path, "Path is not a directory: %s", path)
		}
		return nil, nil
	}
	if err := v.require(c, p.chain, edit.Write); err != nil {
		return nil, err
	}
	if err := v.checkAddition(c, &p, createParents); err != nil {
		return nil, err
	}
	folders, parent := v.newParents(c, &p, modes.forParents())
	folders = append(folders, v.inherit(c, parent, modes, true))
	return c.edit(v.lastInode+edit.InodeID(len(folders)), p.path, &edit.Mkdir{Parent: p.deepest().id, Folders: folders}), nil
}

// CreateRequest asks for a new, open file.
type CreateRequest struct {
	Path          string
	Lease         edit.Lease
	Modes         Modes
	Replication   int
	BlockSize     int64
	Policy        string // A storage policy's name, or empty.
	Create        bool   // The file may be new.
	Overwrite     bool   // The file may exist.
	CreateParents bool
}

// Create opens a new file.
func (t *Tree) Create(c *Caller, r CreateRequest) (*edit.Edit, error) {
	v := &t.v
	policy, err := v.checkCreateRequest(&r)
	if err != nil {
		return nil, err
	}
	p, err := v.resolve(c, r.Path, toCreate)
	if err != nil {
		return nil, err
	}
	above := p.ancestors()
	if err := v.require(c, above, edit.Write); err != nil {
		return nil, err
	}
	op := &edit.Create{Replication: uint16(r.Replication), BlockSize: r.BlockSize, Policy: policy, Lease: r.Lease, Overwrite: r.Overwrite}
	switch {
	case p.found():
		op.Replaces, err = p.deepest().id, v.checkOverwrite(c, &p, &r)
	case !r.Create:
		err = refuse(NotFound, p.path, "Can't overwrite non-existent %s", r.Path)
	default:
		err = v.checkAddition(c, &p, r.CreateParents)
	}
	if err != nil {
		return nil, err
	}
	nearest := &above[len(above)-1]
	var parent edit.Access
	op.Parent = nearest.id
	op.Folders, parent = v.newParents(c, &p, Modes{Masked: nearest.mode}.forParents())
	op.Access = v.inherit(c, parent, r.Modes, false)
	return c.editOnce(v.lastInode+edit.InodeID(len(op.Folders))+1, p.path, op), nil
}

func (v *View) checkCreateRequest(r *CreateRequest) (edit.PolicyID, error) {
	if least := max(v.options.MinBlockSize, 1); r.BlockSize < least {
		return 0, refuse(Refused, r.Path, "Specified block size %d is less than configured minimum value "+
			"dfs.namenode.fs-limits.min-block-size=%d", r.BlockSize, least)
	}
	if r.BlockSize > MaxBlockLength {
		return 0, refuse(Refused, r.Path, "Specified block size %d is more than the maximum of %d", r.BlockSize, int64(MaxBlockLength))
	}
	if err := v.checkReplication(r.Path, r.Replication); err != nil {
		return 0, err
	}
	if err := checkLease(r.Path, r.Lease); err != nil {
		return 0, err
	}
	return policyNamed(r.Path, r.Policy)
}

func (v *View) checkOverwrite(c *Caller, p *place, r *CreateRequest) error {
	n := p.deepest()
	if n.isFolder {
		return refuse(Exists, p.path, "%s already exists as a directory", p.path)
	}
	if r.Overwrite {
		return v.require(c, p.chain, edit.Write)
	}
	if f := n.file(); f.isOpen {
		return leaseConflict("CREATE_FILE", p.path, &f, r.Lease)
	}
	return refuse(Exists, p.path, "%s for client %s already exists", p.path, r.Lease.Machine)
}

// checkAddition checks the limits on making all that is missing of a path.
func (v *View) checkAddition(c *Caller, p *place, createParents bool) error {
	if !createParents && !p.parentExists() {
		parent, _ := splitPath(p.path)
		return refuse(NotFound, p.path, "Parent directory doesn't exist: %s", parent)
	}
	if err := checkNames(p.path, c.User); err != nil {
		return err
	}
	if err := v.checkNewEntries(p, true); err != nil {
		return err
	}
	return v.checkQuota(p.chain, 0, usage{folders: int64(strings.Count(p.missing, "/") + 1)})
}

// checkNewEntries checks the names that are missing of a path, and that the deepest folder has room if it grows.
func (v *View) checkNewEntries(p *place, grows bool) error {
	if within(p.path, reservedPath) {
		return refuse(InvalidPath, p.path, "Invalid path name %s", p.path)
	}
	start := len(p.path) - len(p.missing)
	for name := range strings.SplitSeq(p.missing, "/") {
		if name == snapshotFolder {
			return refuse(InvalidArgument, p.path, `".snapshot" is a reserved name.`)
		}
		if limit := v.options.MaxComponentLength; exceeds(len(name), limit) {
			return refuse(NameTooLong, p.path, "The maximum path component name limit of %s in directory %s is exceeded: "+
				"limit=%d length=%d", name, p.path[:max(start-1, 1)], limit, len(name))
		}
		start += len(name) + 1
	}
	if items, limit := p.deepest().childCount(), v.options.MaxFolderItems; grows && exceeds(items+1, limit) {
		return refuse(FolderFull, p.path, "The directory item limit of %s is exceeded: limit=%d items=%d",
			pathOf(p.chain), limit, items)
	}
	return nil
}

// checkNames bounds the names of users, groups and clients.
func checkNames(path string, names ...string) error {
	for _, name := range names {
		if len(name) > MaxNameLength {
			return refuse(InvalidArgument, path, "The name %.40q... has %d bytes, and the limit is %d", name, len(name), MaxNameLength)
		}
	}
	return nil
}

// newParents returns the access of each missing parent of a path, and that of its direct parent.
func (v *View) newParents(c *Caller, p *place, modes Modes) (folders []edit.Access, parent edit.Access) {
	above := p.ancestors()
	parent = v.access(&above[len(above)-1])
	for range strings.Count(p.missing, "/") {
		parent = v.inherit(c, parent, modes, true)
		folders = append(folders, parent)
	}
	return folders, parent
}
