package fsck

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/projections/fleet"
)

// amount counts things and their bytes.
type amount struct{ count, bytes int64 }

func (a *amount) add(bytes int64) { a.count, a.bytes = a.count+1, a.bytes+bytes }

type tally struct {
	files, open, missing, corrupt              amount
	folders, corruptFiles, blocks, openBlocks  int64
	minimal, underMinimal                      int64
	overReplicated, underReplicated, misplaced int64
	wantedReplicas, missingReplicas            int64
	replicas                                   [fleet.Decommissioned + 1]int64
}

func byAdminState(nodes []*fleet.Node) (counts [fleet.Decommissioned + 1]int) {
	for _, node := range nodes {
		counts[node.Admin]++
	}
	return counts
}

// count adds a finished block's good replicas, and returns them by their nodes' state.
func (t *tally) count(b *fleet.Inspection, minReplication int) [fleet.Decommissioned + 1]int {
	counts := byAdminState(b.Good)
	for state, count := range counts {
		t.replicas[state] += int64(count)
	}
	t.wantedReplicas += int64(b.Replication)
	if len(b.Good) >= minReplication || b.Length == 0 {
		t.minimal++
	} else {
		t.underMinimal++
	}
	if counts[fleet.InService] > int(b.Replication) {
		t.overReplicated++
	}
	return counts
}

func (t *tally) verdict() string {
	if t.corruptFiles > 0 {
		return "CORRUPT"
	}
	return "HEALTHY"
}

// summary keeps Hadoop's labels and tabs, which monitoring scripts match.
func (c *check) summary() {
	t, totals := &c.tally, c.Fleet.Totals()
	c.printf("\nStatus: %s\n Number of data-nodes:\t%d\n Number of racks:\t\t%d\n", t.verdict(), totals.Live, totals.Racks)
	c.printf(" Total dirs:\t\t\t%d\n Total symlinks:\t\t0\n\nReplicated Blocks:\n", t.folders)
	c.printf(" Total size:\t%d B%s\n", t.files.bytes, unlessZero(" (Total open files size: %d B)", t.open.bytes))
	c.printf(" Total files:\t%d%s\n", t.files.count, unlessZero(" (Files currently being written: %d)", t.open.count))
	c.printf(" Total blocks (validated):\t%d%s%s\n", t.blocks, unlessZero(" (avg. block size %d B)", min(t.blocks, 1)*t.files.bytes/max(t.blocks, 1)),
		unlessZero(" (Total open file blocks (not validated): %d)", t.openBlocks))
	c.alarms()
	c.printf(" Minimally replicated blocks:\t%s\n", share(t.minimal, t.blocks))
	c.printf(" Over-replicated blocks:\t%s\n", share(t.overReplicated, t.blocks))
	c.printf(" Under-replicated blocks:\t%s\n", share(t.underReplicated, t.blocks))
	c.printf(" Mis-replicated blocks:\t\t%s\n", share(t.misplaced, t.blocks))
	c.printf(" Default replication factor:\t%d\n", c.Replication)
	c.printf(" Average block replication:\t%s\n", ratio(t.replicas[fleet.InService]+t.replicas[fleet.Decommissioning]+t.replicas[fleet.Decommissioned], t.blocks))
	c.printf(" Missing blocks:\t\t%d\n Corrupt blocks:\t\t%d\n", t.missing.count, t.corrupt.count)
	c.printf(" Missing replicas:\t\t%s\n", share(t.missingReplicas, t.wantedReplicas))
	c.printf("%s%s", unlessZero(" DecommissionedReplicas:\t%d\n", t.replicas[fleet.Decommissioned]), unlessZero(" DecommissioningReplicas:\t%d\n", t.replicas[fleet.Decommissioning]))
}

func (c *check) alarms() {
	t := &c.tally
	if t.corruptFiles+t.underMinimal == 0 {
		return
	}
	rule := "  " + strings.Repeat("*", 32) + "\n"
	c.printf("%s", rule)
	if t.underMinimal > 0 {
		c.printf("  UNDER MIN REPL'D BLOCKS:\t%s\n  MINIMAL BLOCK REPLICATION:\t%d\n", share(t.underMinimal, t.blocks), c.MinReplication)
	}
	c.printf("%s", unlessZero("  CORRUPT FILES:\t%d\n", t.corruptFiles))
	if t.missing.count > 0 {
		c.printf("  MISSING BLOCKS:\t%d\n  MISSING SIZE:\t\t%d B\n", t.missing.count, t.missing.bytes)
	}
	if t.corrupt.count > 0 {
		c.printf("  CORRUPT BLOCKS: \t%d\n  CORRUPT SIZE:\t\t%d B\n", t.corrupt.count, t.corrupt.bytes)
	}
	c.printf("%s", rule)
}

func unlessZero(format string, value int64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func share(part, whole int64) string {
	if whole == 0 {
		return strconv.FormatInt(part, 10)
	}
	return fmt.Sprintf("%d (%s %%)", part, ratio(100*part, whole))
}

// ratio prints as a Java float does, with at least one decimal.
func ratio(a, b int64) string {
	text := strconv.FormatFloat(float64(a)/float64(max(b, 1)), 'f', -1, 32)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
