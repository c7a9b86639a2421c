package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/node"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/tools/cli"
)

// NameNodeHelp describes the flags of [NameNodeTask].
const NameNodeHelp = `Tasks for a NameNode that is not running:
  -format [-clusterid ID]     make an empty file system, and create its log
  -bootstrapStandby           copy the newest image from another NameNode
  -initializeSharedEdits      move the history to the JournalNodes of dfs.namenode.shared.edits.dir
  -importCheckpoint [IMAGE]   restore the cluster from a fetched image, with a new log
  -recover                    give up edits that cannot be replayed, after saying which
Each asks before it replaces data. -force answers yes, and -nonInteractive no.`

// alreadyFormatted is Apache's exit status for a -bootstrapStandby that finds data; start-up scripts test for it.
const alreadyFormatted = cli.Exit(5)

// A task is one run of `namenode` that works on the folders and exits.
type task struct {
	*session
	options               checkpoint.Options
	force, nonInteractive bool
}

var tasks = []struct {
	flag string
	run  func(*task, context.Context, arguments) error
}{
	{"-format", (*task).format},
	{"-bootstrapStandby", (*task).bootstrap},
	{"-initializeSharedEdits", (*task).initializeSharedEdits},
	{"-importCheckpoint", (*task).restore},
	{"-recover", (*task).recover},
}

// NameNodeTask runs the task that the arguments of `namenode` ask for. If they ask for none, it returns false.
func NameNodeTask(ctx context.Context, env *cli.Env, args []string) (ran bool, err error) {
	rest := arguments(args)
	for _, choice := range tasks {
		if rest.flag(choice.flag) {
			t := &task{force: rest.flag("-force"), nonInteractive: rest.flag("-nonInteractive")}
			stop, err := t.prepare(env)
			if err != nil {
				return true, err
			}
			return true, errors.Join(choice.run(t, ctx, rest), stop())
		}
	}
	return false, nil
}

// prepare reads the settings, and starts the inner journal if the NameNode has one.
func (t *task) prepare(env *cli.Env) (stop func() error, err error) {
	own := *env
	if own.Config, err = env.Config.ForNameNode(); err != nil {
		return nil, err
	}
	t.session = &session{Env: &own}
	if t.options, err = own.Config.Checkpoint(); err != nil {
		return nil, err
	}
	t.options.Log = slog.New(slog.NewTextHandler(env.Stderr, nil))
	t.options.Journal.Logger = slog.New(slog.NewTextHandler(env.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	dir, name, inUse, err := own.Config.InnerJournal()
	if err != nil || !inUse {
		return func() error { return nil }, err
	}
	t.options.JournalURI, stop, err = t.startJournal(dir, name)
	return stop, err
}

// startJournal serves a folder on a port of its own, where no DataNode looks.
func (t *task) startJournal(dir, name string) (uri string, stop func() error, err error) {
	member, err := node.Start(node.Options{Dir: dir, Address: "127.0.0.1:0", Secret: t.options.Journal.Secret, Logger: t.options.Journal.Logger})
	if err != nil {
		return "", nil, err
	}
	return journal.URI{Members: []string{member.Addr()}, Name: name}.String(), member.Close, nil
}

func (t *task) agrees(ctx context.Context, question string) bool {
	return t.force || !t.nonInteractive && confirm(ctx, t.Stdin, t.Stderr, question)
}

// replacing runs do, and runs it again by force if it finds data that the operator agrees to lose.
func (t *task) replacing(ctx context.Context, do func(force bool) error) error {
	err := do(t.force)
	if t.force || !errors.Is(err, checkpoint.ErrHoldsData) {
		return err
	}
	if t.agrees(ctx, fmt.Sprintf("%v. Replace it?", err)) {
		return do(true)
	}
	return fmt.Errorf("%w; nothing was replaced, which takes -force", err)
}

func (t *task) format(ctx context.Context, args arguments) error {
	how, configErr := t.Config.Format()
	clusterID, err := args.value("-clusterid", "")
	if err := errors.Join(configErr, err, args.exactly(0)); err != nil {
		return err
	}
	return t.replacing(ctx, func(force bool) error {
		how.ClusterID, how.Force = clusterID, force
		id, err := checkpoint.Format(ctx, t.options, how)
		if err == nil {
			t.printf("Formatted %s as cluster %s\n", strings.Join(t.options.NameDirs, ", "), id.ClusterID)
		}
		return err
	})
}

func (t *task) bootstrap(ctx context.Context, args arguments) error {
	args.flag("-skipSharedEditsCheck") // A NameNode that is behind the log fetches an image when it starts.
	if err := args.exactly(0); err != nil {
		return err
	}
	err := t.replacing(ctx, func(force bool) error {
		txid, err := checkpoint.Bootstrap(ctx, t.options, force)
		if err == nil {
			t.printf("Copied the image of txid %d to %s\n", txid, strings.Join(t.options.NameDirs, ", "))
		}
		return err
	})
	if errors.Is(err, checkpoint.ErrHoldsData) {
		t.warnf("bootstrapStandby: %v\n", err)
		return alreadyFormatted
	}
	return err
}

func (t *task) initializeSharedEdits(ctx context.Context, args arguments) (err error) {
	dir, name, inUse, err := t.Config.InnerJournal()
	if err := errors.Join(err, args.exactly(0)); err != nil {
		return err
	}
	if inUse {
		return errors.New("set dfs.namenode.shared.edits.dir to the new JournalNodes, such as qjournal://a:8485;b:8485;c:8485/name")
	}
	former := ""
	if _, err := os.Stat(dir); err == nil {
		var stop func() error
		if former, stop, err = t.startJournal(dir, name); err != nil {
			return err
		}
		defer stop() //nolint:errcheck // Its log has been replaced, or not been changed.
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return t.replacing(ctx, func(force bool) error {
		txid, err := checkpoint.InitializeSharedEdits(ctx, t.options, former, force)
		if err == nil {
			t.printf("%s now continues the history after txid %d\n", t.options.JournalURI, txid)
		}
		return err
	})
}

func (t *task) restore(ctx context.Context, args arguments) error {
	if len(args) == 0 {
		found, err := t.importable()
		if err != nil {
			return err
		}
		args = arguments{found}
	}
	if err := args.exactly(1); err != nil {
		return err
	}
	return t.replacing(ctx, func(force bool) error {
		txid, err := checkpoint.Restore(ctx, t.options, args[0], force)
		if err == nil {
			t.printf("Restored the namespace as of txid %d. %s\n", txid, nextSteps)
		}
		return err
	})
}

const nextSteps = "Start this NameNode, and run -bootstrapStandby -force on the others."

// importable finds the newest image in the checkpoint folders.
func (t *task) importable() (string, error) {
	folders, err := t.Config.ImportFolders()
	if err != nil {
		return "", err
	}
	var images []string
	for _, folder := range folders {
		for _, pattern := range []string{"fsimage_*[0-9][0-9]", "current/fsimage_*[0-9][0-9]"} {
			names, _ := fs.Glob(os.DirFS(folder), pattern) // Only a bad pattern fails.
			for _, name := range names {
				images = append(images, filepath.Join(folder, name))
			}
		}
	}
	if len(images) == 0 {
		return "", fmt.Errorf("name an image file, or put one in dfs.namenode.checkpoint.dir (%s)", strings.Join(folders, ", "))
	}
	return slices.MaxFunc(images, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) }), nil
}

func (t *task) recover(ctx context.Context, args arguments) error {
	if err := args.exactly(0); err != nil {
		return err
	}
	asked := false
	changed, err := checkpoint.Recover(ctx, t.options, func(found checkpoint.Findings) bool {
		asked = true
		t.printf("The history can be replayed up to txid %d.\n", found.Reached)
		if found.Reached < found.Known {
			t.printf("Txids %d to %d would be LOST: %v\n", found.Reached+1, found.Known, found.Cause)
		}
		if found.LogGone {
			t.printf("%s does not hold this NameNode's log. Later edits, if there were any, would be LOST.\n", t.options.JournalURI)
		}
		return t.agrees(ctx, "Start a new log from there, and keep the old contents of each folder as previous.N?")
	})
	switch {
	case err != nil:
		return err
	case changed:
		t.printf("Recovered. %s\n", nextSteps)
	case asked:
		return errors.New("nothing was changed")
	default:
		t.printf("The history is whole: there is nothing to recover.\n")
	}
	return nil
}
