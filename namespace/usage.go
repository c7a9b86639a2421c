package namespace

import (
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// usage is what a subtree holds. Every folder keeps its own, so counting never walks.
//
// The use of each storage type depends on the policy, which may come from any ancestor. So bytes stay loose until,
// on their way up, they meet a policy. Changing a policy, or moving a tree under another, then needs no walk either.
type usage struct {
	files, folders int64
	snapshottable  int64 // Folders.
	snapshots      int64
	length         int64
	space          int64 // Of all replicas, with a block being written counted as full.
	looseFirst     int64 // The part of space that has met no policy, for first replicas
	looseOthers    int64 // and for the others.
	byType         [edit.StorageTypes]int64
}

// replicas is the space that so many copies of some bytes take.
func replicas(bytes int64, copies uint16) usage {
	space := bytes * int64(copies)
	return usage{space: space, looseFirst: bytes, looseOthers: space - bytes}
}

func (u *usage) names() int64 { return u.files + u.folders }

func (u *usage) add(other *usage, sign int64) {
	u.files += sign * other.files
	u.folders += sign * other.folders
	u.snapshottable += sign * other.snapshottable
	u.snapshots += sign * other.snapshots
	u.length += sign * other.length
	u.space += sign * other.space
	u.looseFirst += sign * other.looseFirst
	u.looseOthers += sign * other.looseOthers
	for i := range u.byType {
		u.byType[i] += sign * other.byType[i]
	}
}

func (u usage) minus(other usage) usage {
	u.add(&other, -1)
	return u
}

// under gives the loose bytes to a policy's storage types.
func (u usage) under(id edit.PolicyID) usage {
	if id == 0 {
		return u
	}
	types := policyByID(id).Types
	u.byType[types[0]] += u.looseFirst
	u.byType[types[len(types)-1]] += u.looseOthers
	u.looseFirst, u.looseOthers = 0, 0
	u.byType[edit.RAMDisk] = 0 // Hadoop counts no memory.
	return u
}

// appendTo writes the last field of a record. The sizes are stored as what they differ from those of closed files with
// three replicas and no policy, and the zeros at the end are left out.
func (u *usage) appendTo(w packed.Writer) packed.Writer {
	start := len(w)
	w = w.Int(u.files).Int(u.folders).Int(u.length).Int(u.space - 3*u.length).Int(u.looseFirst - u.length).Int(u.looseOthers - 2*u.length).
		Int(u.snapshottable).Int(u.snapshots)
	if u.byType != [edit.StorageTypes]int64{} {
		for _, bytes := range u.byType {
			w = w.Int(bytes)
		}
	}
	for len(w) > start && w[len(w)-1] == 0 {
		w = w[:len(w)-1]
	}
	return w
}

func (u *usage) read(r *packed.Reader) {
	u.files, u.folders, u.length = r.Int(), r.Int(), r.Int()
	u.space, u.looseFirst, u.looseOthers = r.Int()+3*u.length, r.Int()+u.length, r.Int()+2*u.length
	u.snapshottable, u.snapshots = r.Int(), r.Int()
	for i := 0; i < len(u.byType) && r.More(); i++ {
		u.byType[i] = r.Int()
	}
}
