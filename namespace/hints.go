package namespace

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// hints remember which folder a name in a parent led to, which spares most of a path its searches. All views of a tree
// share them, and none is ever withdrawn: a folder's own record says whether it has that parent and name in a view.
type hints [1 << 13]atomic.Uint64

var hintSeed = maphash.MakeSeed()

func (h *hints) of(parent edit.InodeID, name string) *atomic.Uint64 {
	return &h[(maphash.String(hintSeed, name)+uint64(parent))%uint64(len(h))]
}

// step is loadChild for a component of a path. Only one with more below it is likely to be a folder.
func (v *View) step(n *inode, parent edit.InodeID, name string, inner bool) bool {
	if !inner || v.hints == nil || v.at != 0 { // A snapshot's records have no names.
		return v.loadChild(n, parent, name)
	}
	hint := v.hints.of(parent, name)
	if v.load(n, edit.InodeID(hint.Load()), new(packed.Cursor)) && n.isFolder && n.parent == parent && n.name == name {
		return true
	}
	found := v.loadChild(n, parent, name)
	if found {
		hint.Store(uint64(n.id))
	}
	return found
}
