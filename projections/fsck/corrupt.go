package fsck

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

// corruptPage is the most blocks in one answer, as in Apache HDFS.
const corruptPage = 100

// CorruptBlock is a block with no good replica, and its file.
type CorruptBlock struct {
	edit.BlockChange
	Path string
}

// parseCookie gives the block after which a listing goes on. Cookies count from the first block id, because the
// stock client reads them as 32-bit numbers.
func parseCookie(cookie string) (edit.BlockID, error) {
	if cookie == "" {
		cookie = "0"
	}
	number, err := strconv.ParseUint(cookie, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%q is not a cookie of a listing of corrupt blocks", cookie)
	}
	return edit.FirstBlockID - 1 + edit.BlockID(number), nil
}

// CorruptBlocks returns a page of the blocks at or below path that have no good replica, and the cookie for the
// next page. The first cookie is empty, and so is the last page. The caller checks for the superuser.
func CorruptBlocks(view *namespace.View, f *fleet.Fleet, path, cookie string) (page []CorruptBlock, next string, err error) {
	after, err := parseCookie(cookie)
	if err != nil {
		return nil, "", err
	}
	below := strings.TrimSuffix(path, "/") + "/"
	for block := range f.Needing(blocks.Lost, after) {
		after = block.ID
		if file, exists := view.Path(block.File); exists && strings.HasPrefix(file+"/", below) {
			if page = append(page, CorruptBlock{block, file}); len(page) == corruptPage {
				break
			}
		}
	}
	return page, strconv.FormatUint(uint64(after-edit.FirstBlockID+1), 10), nil
}

func (c *check) listCorrupt(root edit.InodeID) error {
	if err := c.view.CheckSuperuser(c.caller); err != nil {
		return err
	}
	path, _ := c.view.Path(root)
	page, cookie, err := CorruptBlocks(c.view, c.Fleet, path, c.query.Get("startblockafter"))
	if err != nil {
		return err
	}
	c.printf("Cookie:\t%s\n", cookie)
	for _, block := range page {
		c.printf("%s\t%d\t%s\n", blockName(block.ID), block.Replication, printable(block.Path))
	}
	found := strconv.Itoa(len(page))
	if len(page) == 0 {
		if found = "no"; c.query.Has("startblockafter") {
			found = "no more"
		}
	}
	c.printf("\n\nThe filesystem under path '%s' has %s CORRUPT files\n\n", printable(c.path), found)
	return nil
}

// describeBlocks serves -blockId. The stock client takes its exit status from the last replica's line.
func (c *check) describeBlocks(names []string) error {
	if err := c.view.CheckSuperuser(c.caller); err != nil {
		return err
	}
	for _, name := range names {
		rest, prefixed := strings.CutPrefix(name, "blk_")
		digits, _, _ := strings.Cut(rest, "_")
		id, err := strconv.ParseUint(digits, 10, 64)
		if !prefixed || err != nil {
			c.printf("Incorrect blockId format: %s\n", printable(name))
			continue
		}
		b := c.Fleet.Inspect(edit.BlockID(id))
		path, exists := c.view.Path(b.File)
		if !exists {
			c.printf("\nBlock %s does not exist\n", printable(name))
			continue
		}
		counts := byAdminState(b.Good)
		c.printf("\nBlock Id: %s\nBlock belongs to: %s\nNo. of Expected Replica: %d\n", printable(name), printable(path), b.Replication)
		c.printf("No. of live Replica: %d\nNo. of decommissioned Replica: %d\nNo. of decommissioning Replica: %d\nNo. of corrupted Replica: %d\n",
			counts[fleet.InService], counts[fleet.Decommissioned], counts[fleet.Decommissioning], len(b.Corrupt))
		for node, condition := range replicas(&b) {
			c.printf("Block replica on datanode/rack: %s is %s\n", printable(node.Hostname+node.Rack), condition)
		}
	}
	return nil
}
