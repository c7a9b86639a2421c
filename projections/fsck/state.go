package fsck

import (
	"bufio"
	"fmt"
	"io"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

// WriteState writes what `dfsadmin -metasave` saves: the blocks that wait for repair, and the DataNodes.
func WriteState(w io.Writer, view *namespace.View, f *fleet.Fleet) error {
	out := bufio.NewWriter(w)
	tree, totals := view.Totals(), f.Totals()
	inodes, all := tree.Files+tree.Folders, totals.Finished+totals.Open
	fmt.Fprintf(out, "%d files and directories, %d blocks = %d total filesystem objects\n", inodes, all, inodes+all)
	fmt.Fprintf(out, "Live Datanodes: %d\nDead Datanodes: %d\n", totals.Live, totals.Dead)
	list := func(title string, count int64, needs ...blocks.Need) {
		fmt.Fprintf(out, "Metasave: %s: %d\n", title, count)
		for _, need := range needs {
			for block := range f.Needing(need, 0) {
				writeBlock(out, view, f.Inspect(block.ID))
			}
		}
	}
	list("Blocks waiting for reconstruction", totals.UnderReplicated+totals.Misplaced, blocks.Endangered, blocks.Low, blocks.Short, blocks.Misplaced)
	list("Blocks currently missing", totals.Missing, blocks.Lost)
	list("Blocks being reconstructed", int64(totals.Copying))
	list("Blocks waiting for deletion", totals.Deleting)
	nodes := f.Nodes()
	list("Number of datanodes", int64(len(nodes)))
	for _, n := range nodes {
		state := [...]string{fleet.InService: "in service", fleet.Decommissioning: "decommissioning", fleet.Decommissioned: "decommissioned"}[n.Admin]
		if n.Dead {
			state += ", dead"
		}
		fmt.Fprintf(out, "%s (%s): %d replicas, %d of %d B used, %d B remaining, last heard %s\n",
			printable(n.Name()+" "+n.Rack), state, n.Replicas, n.Used, n.Capacity, n.Remaining, n.Heard.Format(javaDate))
	}
	return out.Flush()
}

func writeBlock(out io.Writer, view *namespace.View, b fleet.Inspection) {
	path, exists := view.Path(b.File)
	if !exists {
		path = "(deleted)"
	}
	fmt.Fprintf(out, "%s: %s_%d wants %d replicas:", printable(path), blockName(b.ID), b.Stamp, b.Replication)
	for node, condition := range replicas(&b) {
		fmt.Fprintf(out, " %s (%s)", printable(node.Name()), condition)
	}
	fmt.Fprintln(out)
}
