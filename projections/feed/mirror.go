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
	view *namespace.View // It follows the tree.
	emit func(*change.Change) error

	// resumable is a view to save, from just before an edit that gave a change. Once it is taken and set to nil, there
	// is another when the last is saveAfter edits or a savePeriod old.
	resumable *namespace.View
	saveAfter uint64
	keptTxid  uint64
	keptTime  int64 // Of the first edit after keptTxid.

	stamp change.Change // What the changes of the present edit share, and the next index.
}

func newMirror(from *namespace.View, saveAfter uint64, emit func(*change.Change) error) *mirror {
	tree := from.Fork(namespace.Options{Superuser: reader.User})
	return &mirror{tree: tree, view: tree.Peek(), emit: emit, saveAfter: saveAfter, keptTxid: from.Txid()}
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

// giveAt gives a change with the present status of path, and nothing if the path is not there.
func (m *mirror) giveAt(c change.Change, path string) error {
	status, err := m.view.Stat(reader, path)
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
	if err != nil {
		return unplayable(txid, err)
	}
	var before *namespace.View
	m.keptTime = cmp.Or(m.keptTime, e.Time)
	if m.resumable == nil && (m.view.Txid() >= m.keptTxid+m.saveAfter || e.Time-m.keptTime >= savePeriod.Milliseconds()) {
		before = m.tree.View()
	}
	doomed, oldLength := m.lookBefore(e)
	if _, _, err = m.tree.Apply(txid, e); err != nil {
		return unplayable(txid, err)
	}
	m.stamp = change.Change{Txid: txid, Time: e.Time, User: e.User}
	for _, gone := range doomed {
		if err := m.give(change.Change{Op: edit.KindDelete.String(), Path: gone.path}, &gone.Status); err != nil {
			return err
		}
	}
	if err = m.describe(e, oldLength); before != nil && m.stamp.Index > 0 {
		m.resumable, m.keptTxid, m.keptTime = before, before.Txid(), e.Time
	}
	return err
}

func unplayable(txid uint64, cause error) error {
	return fatal{fmt.Errorf("cannot replay txid %d: %w", txid, cause)}
}

type placed struct {
	namespace.Status
	path string
}

// lookBefore notes what the edit will destroy: the files that it deletes, or the length of the one that it writes.
func (m *mirror) lookBefore(e *edit.Edit) (doomed []placed, length int64) {
	var paths []string
	switch e.Op.(type) {
	case *edit.Delete:
		paths = []string{e.Path}
	case *edit.Concat:
		paths = audit.EntryOf(0, e).Sources
	}
	for _, path := range paths {
		if status, err := m.view.Stat(reader, path); err == nil {
			doomed = append(doomed, placed{status, path})
		}
	}
	if isWrite(e.Op) {
		old, _ := m.view.Stat(reader, e.Path) // If it is missing, it is so afterwards too.
		length = old.Length
	}
	return doomed, length
}

// isWrite picks the edits that are changes only if they move a file's length.
func isWrite(op edit.Op) bool {
	switch op.(type) {
	case *edit.AddBlock, *edit.AbandonBlock, *edit.Sync, *edit.UpdatePipeline, *edit.NewStamp, *edit.BeginRecovery:
		return true
	}
	return false
}

func (m *mirror) describe(e *edit.Edit, oldLength int64) error {
	c := change.Change{Op: audit.OpName(e.Op), Path: e.Path}
	switch op := e.Op.(type) {
	case *edit.Mkdir:
		return m.newFolders(e.Path, len(op.Folders))
	case *edit.Create:
		c.Replaced = op.Replaces != 0
		if err := m.newFolders(path.Dir(e.Path), len(op.Folders)); err != nil {
			return err
		}
	case *edit.Undelete:
		return m.walk(c.Op, e.Path)
	case *edit.Delete, *edit.Purge:
		return nil // What a purge erases was gone already, whatever has its path now.
	case *edit.Rename:
		c.Dest, c.Replaced, c.Side = op.To, op.Replaces != 0, change.From
		if err := m.giveAt(c, op.To); err != nil {
			return err
		}
		c.Side = change.To
		return m.giveAt(c, op.To)
	}
	if !isWrite(e.Op) {
		return m.giveAt(c, e.Path)
	}
	if now, err := m.view.Stat(reader, e.Path); err == nil && now.Length != oldLength {
		c.Op = change.Write
		return m.give(c, &now)
	}
	return nil
}

// newFolders gives a mkdir for the last so many folders of a path, parents first.
func (m *mirror) newFolders(folder string, count int) error {
	if count == 0 {
		return nil
	}
	if err := m.newFolders(path.Dir(folder), count-1); err != nil {
		return err
	}
	return m.giveAt(change.Change{Op: edit.KindMkdir.String(), Path: folder}, folder)
}
