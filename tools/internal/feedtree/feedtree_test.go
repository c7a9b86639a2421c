package feedtree

import (
	"cmp"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/projections/feed/change"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func TestALostOrRepeatedChangeShows(t *testing.T) {
	changes := []change.Change{
		{Txid: 1, Op: change.Exists, Path: "/", Folder: true},
		{Txid: 2, Op: "mkdir", Path: "/a", Folder: true},
		{Txid: 2, Index: 1, Op: "create", Path: "/a/f"},
		{Txid: 3, Op: "close", Path: "/a/f", Length: 5},
		{Txid: 4, Op: "rename", Path: "/a", Dest: "/b", Side: change.From},
	}
	listed := []client.FileStatus{{Path: "/", IsDir: true}, {Path: "/b", IsDir: true}, {Path: "/b/f", Size: 5}}
	for want, order := range map[string][]int{
		"":             {0, 1, 2, 3, 4},
		"2.1 follows":  {0, 2},
		"3.0 follows":  {0, 1, 2, 3, 3},
		"does not fit": {0, 1, 3},
		"5 bytes":      {0, 1, 2, 4},
	} {
		var tree Tree
		var err error
		for _, index := range order {
			err = cmp.Or(err, tree.Apply(&changes[index]))
		}
		if err = cmp.Or(err, tree.Compare(listed)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("the changes %v gave %v, want %q", order, err, want)
		}
	}
}
