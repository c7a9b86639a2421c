package namespace

import (
	"errors"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Concat appends files to target and removes them.
func (t *Tree) Concat(c *Caller, target string, sources []string) (*edit.Edit, error) {
	v := &t.v
	if len(sources) == 0 {
		return nil, refuse(InvalidArgument, target, "No sources given")
	}
	for _, path := range append([]string{target}, sources...) {
		if within(path, reservedPath) {
			return nil, refuse(Refused, path, "Concat operation doesn't support .reserved relative path : %s", path)
		}
	}
	p, f, err := v.existingFile(c, target, toChange, edit.Write)
	if err != nil {
		return nil, err
	}
	if f.isOpen {
		return nil, refuse(InvalidArgument, p.path, "concat: target file %s is under construction", target)
	}
	op, grown, before := new(edit.Concat), f, f.usage()
	for _, path := range sources {
		source, err := v.concatSource(c, path, &f, p.path)
		if err != nil {
			return nil, err
		}
		op.Sources = append(op.Sources, source.name)
		grown.last.Offset += source.length()
		u := source.usage()
		before.add(&u, 1)
	}
	if hasRepeats(op.Sources) {
		return nil, refuse(InvalidArgument, p.path, "concat: at least two of the source files are the same")
	}
	if err := v.checkQuota(p.ancestors(), 0, grown.usage().minus(before)); err != nil {
		return nil, err
	}
	return c.editOnce(f.id, p.path, op), nil
}

func hasRepeats(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
}

func (v *View) concatSource(c *Caller, path string, target *file, targetPath string) (file, error) {
	p, f, err := v.existingFile(c, path, toChange, edit.Read)
	if err == nil {
		err = v.requireRemoval(c, &p)
	}
	switch {
	case err != nil:
	case f.parent != target.parent:
		err = refuse(InvalidArgument, path, "Source file %s is not in the same directory with the target %s", path, targetPath)
	case v.seen(f.id).exists():
		err = refuse(SnapshotRefused, path, "Concat: the source file %s is in snapshot", path)
	case f.id == target.id:
		err = refuse(InvalidArgument, path, "concat: the src file %s is the same with the target file %s", path, targetPath)
	case f.isOpen || f.blocks == 0:
		err = refuse(InvalidArgument, path, "concat: source file %s is invalid or empty or underConstruction", path)
	case f.blockSize > target.blockSize:
		err = refuse(InvalidArgument, path, "concat: source file %s has preferred block size %d which is greater than "+
			"the target file's preferred block size %d", path, f.blockSize, target.blockSize)
	}
	return f, err
}

func (t *Tree) applyConcat(f *file, op *edit.Concat) error {
	sources := make([]file, len(op.Sources))
	for i, name := range op.Sources {
		n, ok := t.v.child(f.parent, name)
		if !ok || n.isFolder || n.isOpen || n.id == f.id || t.v.seen(n.id).exists() {
			return errors.New("a source is not another closed file, or is in a snapshot")
		}
		sources[i] = n.file()
	}
	if f.isOpen || hasRepeats(op.Sources) {
		return errors.New("the target is open, or a source is named twice")
	}
	for _, source := range sources {
		t.unlink(&source.inode)
		for _, b := range slices.Collect(t.v.blocks(&source, 0)) {
			t.push(f, b)
		}
		for source.blocks > 0 {
			t.pop(&source)
		}
		t.erase(&source.inode)
	}
	f.modified = t.now
	return nil
}
