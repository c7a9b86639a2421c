package offline

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/tools/dfs"
)

const (
	defaultMaxSize = 128 << 30
	defaultStep    = 2 << 20
)

// distribution counts files by size. Bucket i ends at i steps, and the last one takes all larger files too.
type distribution struct {
	maxSize, step int64
	ranges        bool
}

func (d distribution) print(ctx context.Context, out *bufio.Writer, view *namespace.View) error {
	if d.maxSize < 0 || d.step < 0 {
		return errors.New("-maxSize and -step cannot be negative")
	}
	step := cmp.Or(d.step, defaultStep)
	last := cmp.Or(d.maxSize, defaultMaxSize) / step
	buckets := map[int64]int64{}
	var files, folders, blocks, space, largest int64
	err := view.Walk(reader, "/", func(_ string, s *namespace.Status) error {
		if s.Folder {
			folders++
			return ctx.Err()
		}
		files++
		blocks += int64(s.Blocks)
		space += s.Length * int64(s.Replication)
		largest = max(largest, s.Length)
		buckets[min(last, s.Length/step+min(1, s.Length%step))]++
		return nil
	})
	if err != nil {
		return err
	}
	if d.ranges {
		fmt.Fprint(out, "Size Range\tNumFiles\n")
	} else {
		fmt.Fprint(out, "Size\tNumFiles\n")
	}
	for _, i := range slices.Sorted(maps.Keys(buckets)) {
		if !d.ranges {
			fmt.Fprintf(out, "%d\t%d\n", i*step, buckets[i])
			continue
		}
		opening, end := "(", i*step
		if i == 0 {
			opening = "["
		}
		if i == last {
			end = largest
		}
		fmt.Fprintf(out, "%s%s, %s]\t%d\n", opening, dfs.BytesText(max(0, i-1)*step), dfs.BytesText(end), buckets[i])
	}
	fmt.Fprintf(out, "totalFiles = %d\ntotalDirectories = %d\ntotalBlocks = %d\ntotalSpace = %d\nmaxFileSize = %d\n",
		files, folders, blocks, space, largest)
	return nil
}
