package fsck

import (
	"context"
	"fmt"
	"strings"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

// filesPerDot is how often a check that lists no files shows progress.
const filesPerDot = 100

// fileCheck is the findings about one file.
type fileCheck struct {
	*check
	name             string
	missing, corrupt amount
	flawed           bool // A block is under-replicated or badly placed.
	blockLines       strings.Builder
	runs             []extent // The stretches that can be read.
}

type extent struct{ offset, length int64 }

func (c *check) file(ctx context.Context, path string, s *namespace.Status) error {
	if _, err := c.view.File(c.caller, path); err != nil {
		return err
	}
	if s.Open && !c.query.Has("openforwrite") {
		c.tally.open.add(s.Length)
		c.tally.openBlocks += int64(s.Blocks)
		return nil
	}
	c.tally.files.add(s.Length)
	c.tally.blocks += int64(s.Blocks)
	f := &fileCheck{check: c, name: printable(path)}
	if s.Open || c.query.Has("files") {
		c.printf("%s %d bytes, replicated: replication=%d, %d block(s)", f.name, s.Length, s.Replication, s.Blocks)
		if s.Open {
			c.printf(", OPENFORWRITE")
		}
		c.printf(": ")
	} else if c.tally.files.count%filesPerDot == 0 {
		c.printf(".")
	}
	index := 0
	for block := range c.view.Of(s).Blocks(s.ID, 0) {
		f.block(index, block)
		index++
	}
	f.conclude(s.Open)
	if f.missing.count+f.corrupt.count > 0 {
		if c.tally.corruptFiles++; !s.Open {
			c.dispose(ctx, path, s, f.runs)
		}
	}
	return nil
}

func (f *fileCheck) block(index int, b namespace.FileBlock) {
	now := f.Fleet.Inspect(b.ID)
	name := fmt.Sprintf("%s:%s_%d", f.Pool, blockName(b.ID), b.Stamp)
	line := fmt.Sprintf("%d. %s len=%d", index, name, b.Length)
	switch {
	case b.State != edit.BlockFinished:
		fmt.Fprintf(&f.blockLines, "\nUnder Construction Block:\n%s Expected_repl=%d %s\n", line, len(b.Pipeline), f.locations(&now))
		return
	case now.State != edit.BlockFinished || now.Block != b.Block:
		// The view is a moment behind the fleet. What was deleted or reopened meanwhile is not missing.
		fmt.Fprintf(&f.blockLines, "%s changed during the check\n", line)
	case len(now.Good) > 0 || b.Length == 0:
		fmt.Fprintf(&f.blockLines, "%s Live_repl=%d %s\n", line, f.readable(name, &now), f.locations(&now))
	case len(now.Corrupt) > 0:
		f.corrupt.add(b.Length)
		f.tally.corrupt.add(b.Length)
		f.tally.count(&now, f.MinReplication)
		f.printf("\n%s: CORRUPT blockpool %s block %s\n", f.name, f.Pool, blockName(b.ID))
		fmt.Fprintf(&f.blockLines, "%s Live_repl=0 %s\n", line, f.locations(&now))
		return
	default:
		f.missing.add(b.Length)
		f.tally.missing.add(b.Length)
		f.tally.count(&now, f.MinReplication)
		fmt.Fprintf(&f.blockLines, "%s MISSING!\n", line)
		return
	}
	if last := len(f.runs) - 1; last >= 0 && f.runs[last].offset+f.runs[last].length == b.Offset {
		f.runs[last].length += b.Length
	} else {
		f.runs = append(f.runs, extent{b.Offset, b.Length})
	}
}

// readable reports the flaws of a block that has a good replica, and returns how many are on nodes in service.
func (f *fileCheck) readable(name string, b *fleet.Inspection) (live int) {
	byState := f.tally.count(b, f.MinReplication)
	if short := int(b.Replication) - len(b.Good); short > 0 && len(b.Good) > 0 {
		f.tally.underReplicated++
		f.tally.missingReplicas += int64(short)
		f.flaw(" Under replicated %s. Target Replicas is %d but found %d live replica(s), %d decommissioned replica(s), %d decommissioning replica(s).\n",
			name, b.Replication, byState[fleet.InService], byState[fleet.Decommissioned], byState[fleet.Decommissioning])
	}
	if b.Misplaced {
		f.tally.misplaced++
		f.flaw(" Replica placement policy is violated for %s. Block should be additionally replicated on 1 more rack(s).\n", name)
	}
	return byState[fleet.InService]
}

func (f *fileCheck) flaw(format string, args ...any) {
	if f.flawed = true; !f.query.Has("files") {
		f.printf("\n%s: ", f.name)
	}
	f.printf(format, args...)
}

func (f *fileCheck) conclude(open bool) {
	listed := f.query.Has("files")
	for i, lost := range []amount{f.missing, f.corrupt} {
		word := []string{"MISSING", "CORRUPT"}[i]
		if lost.count > 0 && listed {
			f.printf(" %s %d blocks of total size %d B\n", word, lost.count, lost.bytes)
		} else if lost.count > 0 {
			f.printf("\n%s: %s %d blocks of total size %d B.", f.name, word, lost.count, lost.bytes)
		}
	}
	if listed && !f.flawed && f.missing.count+f.corrupt.count == 0 {
		f.printf(" OK\n")
	}
	if listed && f.query.Has("blocks") || open && !listed {
		if listed {
			f.printf("%s", f.blockLines.String())
		}
		f.printf("\n")
	}
}

func (c *check) locations(b *fleet.Inspection) string {
	details := c.query.Has("replicadetails")
	if !details && !c.query.Has("locations") && !c.query.Has("racks") {
		return ""
	}
	var places []string
	for node, condition := range replicas(b) {
		place := fmt.Sprintf("DatanodeInfoWithStorage[%s,%s,DISK]", node.Name(), node.ID)
		if c.query.Has("racks") {
			place = node.Rack + "/" + node.Name()
		}
		if details {
			place += "(" + strings.NewReplacer("HEALTHY", "LIVE", "STALE", "STALE_NODE").Replace(condition) + ")"
		}
		places = append(places, printable(place))
	}
	return " [" + strings.Join(places, ", ") + "]"
}

// replicas yields each replica's node, and Hadoop's word for its condition.
func replicas(b *fleet.Inspection) func(func(*fleet.Node, string) bool) {
	return func(yield func(*fleet.Node, string) bool) {
		for _, node := range b.Good {
			condition := [...]string{fleet.InService: "HEALTHY", fleet.Decommissioning: "DECOMMISSIONING", fleet.Decommissioned: "DECOMMISSIONED"}[node.Admin]
			if node.Stale && node.Admin == fleet.InService {
				condition = "STALE"
			}
			if !yield(node, condition) {
				return
			}
		}
		for _, node := range b.Corrupt {
			if !yield(node, "CORRUPT") {
				return
			}
		}
	}
}
