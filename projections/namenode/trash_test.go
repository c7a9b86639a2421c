package namenode_test

import (
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/minicluster"
)

func TestTheEmptierTakesOnlyOldCheckpoints(t *testing.T) {
	files := minicluster.New(t, minicluster.Options{MemoryDisks: true, DataNodes: 1, Settings: map[string]string{
		"fs.trash.interval": "60", "fs.trash.checkpoint.interval": "0.001", "dfs.user.home.dir.prefix": "/homes",
	}}).Client()
	const old, fresh = "/homes/ann/.Trash/200101000000", "/homes/bob/.Trash/Current"
	kept := []string{"/homes/ann/.Trash/notes", "/homes/ann/200101000000", "/user/cy/.Trash/200101000000"}
	for _, folder := range kept {
		if err := files.MkdirAll(t.Context(), folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	// The old one is made twice, so that a whole round has passed over the fresh checkpoint by the end.
	for _, folder := range []string{fresh, old, old} {
		if err := files.MkdirAll(t.Context(), folder+"/x", 0o700); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if _, err := files.Stat(t.Context(), folder); errors.Is(err, fs.ErrNotExist) {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%s is still there: %v", folder, err)
			}
		}
	}
	checkpoints, err := files.ReadDir(t.Context(), "/homes/bob/.Trash")
	if err != nil || len(checkpoints) != 1 {
		t.Fatalf("bob's checkpoints: %v, %v", checkpoints, err)
	}
	for _, folder := range append(kept, checkpoints[0].Path+"/x") {
		if _, err := files.Stat(t.Context(), folder); err != nil {
			t.Error(err)
		}
	}
}
