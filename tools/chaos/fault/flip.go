package fault

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// flip damages one bit of a file whose name matches. Half of the time the daemon then restarts, and so reads it at once.
func flip(pattern string) func(*trial) error {
	matches := regexp.MustCompile(pattern).MatchString
	return func(t *trial) error {
		var name string
		var offset int64
		// A file may be purged under our hands.
		if err := layout.Poll(t.ctx, func() (err error) {
			d := t.victim.Disk()
			names := filesBelow(d, t.victim.DataDir(), matches)
			if len(names) == 0 {
				return fmt.Errorf("%s has no file like %s", t.victim.Name, pattern)
			}
			name = oneOf(t.random, names...)
			offset, err = t.flipBit(d, name)
			return err
		}); err != nil {
			return err
		}
		// The feed reads its image only when it starts, and by then the NameNodes might have purged what it needs instead.
		restarts := t.random.IntN(2) == 0 || t.Target == cluster.Feed
		if restarts {
			t.victim.Kill()
			t.victim.Start()
		}
		t.hold("at %d of %s, restart: %t", offset, filepath.Base(name), restarts)
		return nil
	}
}

// filesBelow leaves out open replicas, in which damage cannot always be told from a lost write.
func filesBelow(d disk.Disk, folder string, matches func(string) bool) (names []string) {
	entries, _ := d.ReadDir(folder) // One that has gone has no files.
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "rbw" || name == "tmp":
		case entry.IsDir():
			names = append(names, filesBelow(d, filepath.Join(folder, name), matches)...)
		case matches(name):
			names = append(names, filepath.Join(folder, name))
		}
	}
	return names
}

func (t *trial) flipBit(d disk.Disk, name string) (offset int64, err error) {
	data, err := disk.ReadFile(d, name)
	if err != nil {
		return 0, err
	}
	if data = bytes.TrimRight(data, "\x00"); len(data) == 0 { // An open segment has zeros ahead of its tail.
		return 0, fmt.Errorf("%s is empty", name)
	}
	file, err := d.OpenFile(name, os.O_RDWR)
	if err != nil {
		return 0, err
	}
	offset = t.random.Int64N(int64(len(data)))
	_, err = file.WriteAt([]byte{data[offset] ^ 1<<t.random.IntN(8)}, offset)
	return offset, errors.Join(err, file.Sync(), file.Close())
}
