// Package feedtree rebuilds the file tree from the feed, as a consumer would, to compare it with the NameNode's.
package feedtree

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/projections/feed/change"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// Tree is what the changes so far have made. The zero value is empty.
type Tree struct {
	entries map[string]string // A description of each file and folder, by its path.
	last    change.Change
}

func describe(folder bool, length int64, owner string, mode uint16) string {
	return fmt.Sprintf("folder %v, %d bytes, %s, %o", folder, length, owner, mode)
}

// Apply refuses a change that does not fit, so that a lost one shows even if a later one would hide it.
func (t *Tree) Apply(c *change.Change) error {
	if t.entries == nil {
		t.entries = map[string]string{}
	} else if !c.After(&t.last) || c.Index != 0 && (c.Txid != t.last.Txid || c.Index != t.last.Index+1) {
		return fmt.Errorf("the change %d.%d follows %d.%d", c.Txid, c.Index, t.last.Txid, t.last.Index)
	}
	t.last = *c
	_, exists := t.entries[c.Path]
	_, parentExists := t.entries[path.Dir(c.Path)]
	isNew := c.Op == change.Exists || c.Op == "mkdir" || c.Op == "undelete" || c.Op == "create" && !c.Replaced
	switch {
	case c.Side == change.To:
	case exists == isNew || !parentExists && c.Path != "/":
		return fmt.Errorf("a change does not fit the tree: %+v", *c)
	case c.Op == "delete" || c.Op == "rename":
		t.move(c.Path, c.Dest)
	default:
		t.entries[c.Path] = describe(c.Folder, c.Length, c.Owner, c.Mode)
	}
	return nil
}

func (t *Tree) move(from, to string) {
	moved, below := map[string]string{}, from+"/"
	for at, entry := range t.entries {
		if at == from || strings.HasPrefix(at, below) {
			moved[to+at[len(from):]] = entry
			delete(t.entries, at)
		}
	}
	if to != "" {
		maps.Copy(t.entries, moved)
	}
}

// Compare fails unless the tree holds just what the NameNode has listed.
func (t *Tree) Compare(listed []client.FileStatus) error {
	want := map[string]string{}
	for _, s := range listed {
		want[s.Path] = describe(s.IsDir, s.Size, s.Owner, uint16(s.Perm))
	}
	if diff := cmp.Diff(want, t.entries); diff != "" {
		return fmt.Errorf("the NameNode's tree (-) and the feed's (+):\n%s", diff)
	}
	return nil
}

// ListAll returns every file and folder, the root first.
func ListAll(ctx context.Context, c *client.Client) ([]client.FileStatus, error) {
	root, err := c.Stat(ctx, "/")
	all := []client.FileStatus{root}
	for i := 0; i < len(all) && err == nil; i++ {
		if all[i].IsDir {
			var children []client.FileStatus
			children, err = c.ReadDir(ctx, all[i].Path)
			all = append(all, children...)
		}
	}
	return all, err
}
