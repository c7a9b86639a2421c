package feed

import (
	"cmp"
	"fmt"
	"path"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/audit"
	"github.com/tuskfs/tuskfs/projections/feed/change"
)

// reader is who the feed is in its own namespace.
var reader = &namespace.Caller{User: "feed"}

// mirror is the feed's own namespace. It turns edits into changes, and the same history always gives the same ones:
// that is what lets a second feed, or a restarted one, go on from any message.
type mirror struct {
	tree *namespace.Tree
	view *namespace.View
	// resumable is the latest view before an edit that gave a change.
	resumable *namespace.View
	emit      func(*change.Change) error

	stamp change.Change // What the changes of the present edit share, and the next index.
}

func newMirror(from *namespace.View, emit func(*change.Change) error) *mirror {
	tree := from.Fork(namespace.Options{Superuser: reader.User})
	return &mirror{tree: tree, view: tree.View(), emit: emit}
}

// list gives a change for everything in the namespace, with which a stream begins.
func (m *mirror) list() error {
	m.stamp = change.Change{Txid: m.view.Txid()}
	return m.walk(change.Exists, "/")
}

func (m *mirror) walk(op, root string) error {
	return m.view.Walk(reader, root, func(path string, s *namespace.Status) error { return m.give(change.Change{Op: op, Path: path}, s) })
}

func (m *mirror) give(c change.Change, s *namespace.Status) error {
	c.Txid, c.Index, c.Time, c.User = m.stamp.Txid, m.stamp.Index, m.stamp.Time, m.stamp.User
	c.Folder, c.Inode, c.Owner, c.Group, c.Mode = s.Folder, uint64(s.ID), s.Owner, s.Group, uint16(s.Mode)
	c.Modified, c.Length, c.Replication, c.Open = s.Modified, s.Length, s.Replication, s.Open
	m.stamp.Index++
	return m.emit(&c)
}

// giveAt gives a change with the status of path in a view, and nothing if the path is not there.
func (m *mirror) giveAt(c change.Change, view *namespace.View, path string) error {
	status, err := view.Stat(reader, path)
	if err != nil {
		return nil // The edit is about something deleted, or about no path at all.
	}
	return m.give(c, &status)
}

func (m *mirror) apply(record journal.Record) error {
	txid := uint64(record.Txid)
	if record.Marker {
		m.tree.Skip(txid)
		return nil
	}
	e, err := edit.Decode(record.Data)
	if err == nil {
		_, _, err = m.tree.Apply(txid, e)
	}
	if err != nil {
		return fatal{fmt.Errorf("cannot replay txid %d: %w", txid, err)}
	}
	before := m.view
	m.view, m.stamp = m.tree.View(), change.Change{Txid: txid, Time: e.Time, User: e.User}
	if err = m.describe(before, e); m.stamp.Index > 0 {
		m.resumable = before
	}
	return err
}

func (m *mirror) describe(before *namespace.View, e *edit.Edit) error {
	c := change.Change{Op: audit.OpName(e.Op), Path: e.Path}
	switch op := e.Op.(type) {
	case *edit.Mkdir:
		return m.newFolders(before, e.Path)
	case *edit.Create:
		if c.Replaced = op.Replaces != 0; len(op.Folders) > 0 {
			if err := m.newFolders(before, path.Dir(e.Path)); err != nil {
				return err
			}
		}
	case *edit.Delete:
		return m.giveAt(c, before, e.Path)
	case *edit.Undelete:
		return m.walk(c.Op, e.Path)
	case *edit.Purge:
		return nil // What it erases was gone already, whatever has its path now.
	case *edit.Rename:
		c.Dest, c.Replaced, c.Side = op.To, op.Replaces != 0, change.From
		if err := m.giveAt(c, m.view, op.To); err != nil {
			return err
		}
		c.Side = change.To
		return m.giveAt(c, m.view, op.To)
	case *edit.Concat:
		for _, source := range audit.EntryOf(0, e).Sources {
			if err := m.giveAt(change.Change{Op: edit.KindDelete.String(), Path: source}, before, source); err != nil {
				return err
			}
		}
	case *edit.AddBlock, *edit.AbandonBlock, *edit.Sync, *edit.UpdatePipeline, *edit.NewStamp, *edit.BeginRecovery:
		old, oldErr := before.Stat(reader, e.Path)
		now, err := m.view.Stat(reader, e.Path)
		if c.Op = change.Write; cmp.Or(oldErr, err) != nil || old.Length == now.Length {
			return nil
		}
		return m.give(c, &now)
	}
	return m.giveAt(c, m.view, e.Path)
}

// newFolders gives a mkdir for each folder down to the given one that was not there before.
func (m *mirror) newFolders(before *namespace.View, folder string) error {
	if _, err := before.Stat(reader, folder); err == nil || len(folder) <= 1 {
		return nil
	}
	if err := m.newFolders(before, path.Dir(folder)); err != nil {
		return err
	}
	return m.giveAt(change.Change{Op: edit.KindMkdir.String(), Path: folder}, m.view, folder)
}
