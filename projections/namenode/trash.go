package namenode

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/trash"
)

// TrashOptions steer the emptier.
type TrashOptions struct {
	Interval time.Duration // How long trash is kept. Zero turns the emptier off.
	Period   time.Duration // How often it runs.
	Homes    string        // The folder that holds users' homes.
}

func (n *NameNode) emptyTrash(ctx context.Context) {
	options := n.options.Trash
	if options.Interval <= 0 {
		return
	}
	files := ownFiles{n}
	clock.Every(ctx, n.clock, options.Period, func() {
		homes, _ := files.Names(ctx, options.Homes)
		for _, home := range homes {
			can, now := trash.Can{FS: files, Home: path.Join(options.Homes, home)}, n.clock.Now()
			if exists, _ := files.IsDir(ctx, path.Join(can.Home, trash.Folder)); !exists {
				continue
			}
			if err := errors.Join(can.Expunge(ctx, now.Add(-options.Interval)), can.Checkpoint(ctx, now)); err != nil && ctx.Err() == nil {
				n.log.Warn("cannot empty a trash", "home", can.Home, "err", err)
			}
		}
	})
}

// ownFiles is the namespace as the NameNode's own user sees it.
type ownFiles struct{ n *NameNode }

func asFSError(err error) error {
	switch {
	case errors.Is(err, namespace.NotFound):
		return errors.Join(fs.ErrNotExist, err)
	case errors.Is(err, namespace.Exists):
		return errors.Join(fs.ErrExist, err)
	}
	return err
}

func (f ownFiles) IsDir(_ context.Context, path string) (bool, error) {
	status, err := f.n.View().Stat(f.n.ownCaller(), path)
	return status.Folder, asFSError(err)
}

func (f ownFiles) Names(_ context.Context, folder string) (names []string, err error) {
	_, err = f.n.View().List(f.n.ownCaller(), folder, "", func(entry *namespace.Status) bool {
		names = append(names, entry.Name)
		return true
	})
	return names, asFSError(err)
}

func (f ownFiles) change(ctx context.Context, path string, decide func(*namespace.Tree, *namespace.Caller) (*edit.Edit, error)) error {
	caller := f.n.ownCaller()
	_, err := f.n.Mutate(ctx, Mutation{
		Caller: caller, Refusal: "Cannot change ", Path: path,
		Decide: func(tree *namespace.Tree) (*edit.Edit, error) { return decide(tree, caller) },
	})
	return asFSError(err)
}

func (f ownFiles) MkdirPrivate(ctx context.Context, folder string) error {
	return f.change(ctx, folder, func(tree *namespace.Tree, caller *namespace.Caller) (*edit.Edit, error) {
		return tree.Mkdirs(caller, folder, namespace.Modes{Masked: 0o700}, true)
	})
}

func (f ownFiles) Rename(ctx context.Context, from, to string) error {
	return f.change(ctx, from, func(tree *namespace.Tree, caller *namespace.Caller) (*edit.Edit, error) {
		return tree.Rename(caller, namespace.RenameRequest{From: from, To: to})
	})
}

func (f ownFiles) RemoveAll(ctx context.Context, path string) error {
	return f.change(ctx, path, func(tree *namespace.Tree, caller *namespace.Caller) (*edit.Edit, error) {
		return tree.Delete(caller, path, true, namespace.Clearance{})
	})
}
