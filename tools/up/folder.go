package up

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

// claim locks a folder that is new, empty or ours. Any other could hold a conf folder that we would overwrite.
func claim(dir string) (io.Closer, error) {
	if err := disk.MkdirAll(disk.OS{}, dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	// The first is at the root of any new ext4 volume, and the others are left by a start that was cut short.
	harmless := []string{"lost+found", disk.LockName, secretName}
	foreign := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return !slices.Contains(harmless, entry.Name()) })
	ours := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return layout.KindOf(entry.Name()) == layout.JournalNode })
	if foreign >= 0 && !ours {
		return nil, fmt.Errorf("%s holds %s and no cluster: give --dir a new or empty folder", dir, entries[foreign].Name())
	}
	return disk.OS{}.Lock(dir)
}

// keepDaemons makes an old folder come up with all that it had, since a DataNode left out takes its replicas with it.
func keepDaemons(options *minicluster.Options) error {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(options.Dir, name))
		return err == nil
	}
	options.HA = options.HA || has(layout.Observer)
	dataNodes := maxDataNodes
	for dataNodes > 0 && !has(layout.DataNode.Name(dataNodes)) {
		dataNodes--
	}
	if options.DataNodes == 0 {
		options.DataNodes = cmp.Or(dataNodes, layout.DefaultDataNodes)
	}
	if options.DataNodes < dataNodes {
		return fmt.Errorf("%s holds the replicas of %d DataNodes: --datanodes cannot be %d", options.Dir, dataNodes, options.DataNodes)
	}
	return nil
}
