package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const layoutVersion = 1

// errForeign marks a folder that is sound but not this DataNode's. That is a mistake to correct, not a failed disk.
var errForeign = errors.New("not this DataNode's volume")

// Identity is what a DataNode remembers about itself. Every volume has a copy.
type Identity struct {
	Node        edit.NodeID
	FileSystem  event.Identity // Zero until it has joined a cluster.
	Incarnation uint64
	Epoch       uint64
}

// version is a volume's VERSION file, in JSON.
type version struct {
	Layout int
	Volume string
	Identity
}

func (v *volume) versionFile() string { return filepath.Join(v.path, "current", "VERSION") }

// Identity is what Save last stored, or a new node's.
func (s *Store) Identity() Identity { return *s.identity.Load() }

// Save makes the identity durable on every working volume, and gives up those that cannot take it.
func (s *Store) Save(identity Identity) error {
	if pool := identity.FileSystem.Pool; pool != "" && (pool != filepath.Base(pool) || !filepath.IsLocal(pool)) {
		return fmt.Errorf("the block pool id %q cannot name a folder", pool)
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	for _, v := range s.working() {
		if err := s.format(v, identity); err != nil {
			s.giveUp(v, err)
		}
	}
	if err := s.tolerate(); err != nil {
		return err
	}
	s.identity.Store(&identity)
	return nil
}

func (s *Store) format(v *volume, identity Identity) error {
	text, err := json.Marshal(version{Layout: layoutVersion, Volume: v.id, Identity: identity})
	if err != nil {
		return err
	}
	// Trailing spaces fill one sector, so that the file never has to grow on a full disk.
	text = fmt.Appendf(nil, "%-511s\n", text)
	err = v.noteError(disk.WriteFile(s.options.Disk, v.versionFile(), text))
	if errors.Is(err, ErrFull) {
		err = overwrite(s.options.Disk, v.versionFile(), text)
	}
	if err != nil {
		return err
	}
	return s.makePool(v, identity.FileSystem.Pool)
}

// overwrite keeps a full volume serving reads and deletes. It relies on the disk to write one sector whole.
func overwrite(d disk.Disk, name string, text []byte) error {
	f, err := d.OpenFile(name, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(text, 0)
	return errors.Join(err, f.Datasync(), f.Close())
}

func (s *Store) makePool(v *volume, pool string) error {
	if pool == "" || v.folders.Load() != nil {
		return nil
	}
	root := filepath.Join(v.path, "current", pool)
	made := &folders{
		open:      filepath.Join(root, "current", "rbw"),
		finalized: filepath.Join(root, "current", "finalized"),
		incoming:  filepath.Join(root, "tmp"),
	}
	for _, folder := range []string{made.open, made.finalized, made.incoming} {
		if err := disk.MkdirAll(s.options.Disk, folder); err != nil {
			return err
		}
	}
	v.folders.Store(made)
	return nil
}

// mount locks the volumes, and finds the identity that they agree on.
func (s *Store) mount() error {
	if len(s.options.Volumes) == 0 {
		return errors.New("a DataNode needs a folder for its replicas")
	}
	var identity Identity
	for _, path := range s.options.Volumes {
		v := &volume{path: filepath.Clean(path), id: "DS-" + uuid.NewString()}
		s.volumes = append(s.volumes, v)
		err := s.mountVolume(v, &identity)
		if errors.Is(err, errForeign) || errors.Is(err, disk.ErrLocked) {
			return fmt.Errorf("%s: %w", v.path, err)
		}
		if err != nil {
			s.giveUp(v, err)
		}
	}
	identity.Node = cmp.Or(identity.Node, uuid.New())
	return s.Save(identity)
}

func (s *Store) mountVolume(v *volume, identity *Identity) (err error) {
	d := s.options.Disk
	if err := disk.MkdirAll(d, filepath.Dir(v.versionFile())); err != nil {
		return err
	}
	if v.lock, err = d.Lock(v.path); err != nil {
		return err
	}
	text, err := disk.ReadFile(d, v.versionFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var found version
	if json.Unmarshal(text, &found) != nil || found.Layout != layoutVersion || found.Volume == "" {
		return fmt.Errorf("%w: its VERSION file is not a TuskFS DataNode's of layout %d; Apache HDFS volumes cannot be adopted", errForeign, layoutVersion)
	}
	v.id = found.Volume
	return identity.merge(found.Identity)
}

// merge takes the newest of what two volumes know: one may have missed a Save.
func (id *Identity) merge(other Identity) error {
	id.Node, id.FileSystem = cmp.Or(id.Node, other.Node), cmp.Or(id.FileSystem, other.FileSystem)
	if other.Node != id.Node || cmp.Or(other.FileSystem, id.FileSystem) != id.FileSystem {
		return fmt.Errorf("%w: it belongs to node %s of cluster %q, and the others to node %s of cluster %q",
			errForeign, other.Node, other.FileSystem.Cluster, id.Node, id.FileSystem.Cluster)
	}
	id.Incarnation, id.Epoch = max(id.Incarnation, other.Incarnation), max(id.Epoch, other.Epoch)
	return nil
}
