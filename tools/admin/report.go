package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	javaDate      = "Mon Jan 02 15:04:05 MST 2006"
	lookupTimeout = time.Second
)

// The report and the topology spell the same states differently.
var stateNames = map[client.AdminState]struct{ report, topology string }{
	client.InService:                     {"Normal", "In Service"},
	client.Decommissioning:               {"Decommission in progress", "Decommission In Progress"},
	client.Decommissioned:                {"Decommissioned", "Decommissioned"},
	wire.AdminState_ENTERING_MAINTENANCE: {"Entering maintenance", "Entering Maintenance"},
	wire.AdminState_IN_MAINTENANCE:       {"In maintenance", "In Maintenance"},
}

func report(ctx context.Context, s *session, args []string) error {
	filtered := func(filter client.NodeFilter) func(context.Context) ([]client.DataNode, error) {
		return func(ctx context.Context) ([]client.DataNode, error) { return s.client.DataNodes(ctx, filter) }
	}
	sections := []struct {
		flag, title string
		list        func(context.Context) ([]client.DataNode, error)
	}{
		{"-live", "Live", filtered(client.LiveNodes)},
		{"-dead", "Dead", filtered(client.DeadNodes)},
		{"-decommissioning", "Decommissioning", filtered(client.DecommissioningNodes)},
		{"-enteringmaintenance", "Entering maintenance", filtered(wire.DatanodeReportType_ENTERING_MAINTENANCE)},
		{"-inmaintenance", "In maintenance", filtered(wire.DatanodeReportType_IN_MAINTENANCE)},
		{"-slownodes", "Slow", s.client.SlowDataNodes},
	}
	rest, asked := arguments(args), map[string]bool{}
	for _, section := range sections {
		asked[section.flag] = rest.flag(section.flag)
	}
	if err := rest.exactly(0); err != nil {
		return err
	}
	if err := printTotals(ctx, s); err != nil {
		return err
	}
	for _, section := range sections {
		if len(args) > 0 && !asked[section.flag] {
			continue
		}
		nodes, err := section.list(ctx)
		if err != nil {
			return err
		}
		if len(nodes) > 0 || asked[section.flag] {
			s.printf("%s datanodes (%d):\n\n", section.title, len(nodes))
		}
		for _, node := range nodes {
			printDataNode(ctx, s, node)
		}
	}
	return nil
}

func printTotals(ctx context.Context, s *session) error {
	active, err := s.active(ctx)
	if err != nil {
		return err
	}
	space, err := s.client.Space(ctx)
	if err != nil {
		return err
	}
	blocks, blocksErr := s.client.BlockStats(ctx)
	safe, safeErr := s.client.NameNode(active.RPC).SafeMode(ctx, client.SafeModeGet)
	if err := errors.Join(blocksErr, safeErr); err != nil {
		return err
	}
	if safe {
		s.printf("Safe mode is ON\n")
	}
	if safe && blocks.BytesInFuture > 0 {
		s.printf("\nWARNING: \nDataNodes hold %d byte(s) in replicas that are newer than the namespace.\n"+
			"If the NameNode has the image that you meant, '-safemode forceExit' deletes them and goes on.\n\n", blocks.BytesInFuture)
	}
	present := space.Used + space.Remaining
	s.printf("Configured Capacity: %s\nPresent Capacity: %s\nDFS Remaining: %s\nDFS Used: %s\nDFS Used%%: %s\n",
		size(space.Capacity), size(present), size(space.Remaining), size(space.Used), percent(space.Used, present, 0))
	if space.HeldInodes > 0 {
		s.printf("Held for undelete: %s in %d files and folders\n", size(space.HeldSpace), space.HeldInodes)
	}
	s.printf("Replicated Blocks:\n\tUnder replicated blocks: %d\n\tBlocks with corrupt replicas: %d\n\tMissing blocks: %d\n"+
		"\tMissing blocks (with replication factor 1): %d\n\tBadly Distributed Blocks: %d\n"+
		"\tLow redundancy blocks with highest priority to recover: %d\n\tPending deletion blocks: %d\n",
		blocks.UnderReplicated, blocks.Corrupt, blocks.Missing, blocks.MissingWithOneReplica, blocks.BadlyDistributed,
		blocks.MostEndangered, blocks.PendingDeletion)
	s.printf("\n%s\n", strings.Repeat("-", 49))
	return nil
}

func printDataNode(ctx context.Context, s *session, node client.DataNode) {
	s.printf("Name: %s\nHostname: %s\n", nameOf(ctx, node), node.Hostname)
	if node.Rack != fleet.DefaultRack && node.Rack != "" {
		s.printf("Rack: %s\n", node.Rack)
	}
	s.printf("Decommission Status : %s\nConfigured Capacity: %s\nDFS Used: %s\nNon DFS Used: %s\nDFS Remaining: %s\n",
		stateNames[node.State].report, size(node.Capacity), size(node.Used), size(node.NonDFSUsed), size(node.Remaining))
	s.printf("DFS Used%%: %s\nDFS Remaining%%: %s\n", percent(node.Used, node.Capacity, 100), percent(node.Remaining, node.Capacity, 0))
	lastReport := "Never"
	if node.LastReport.UnixMilli() > 0 {
		lastReport = node.LastReport.Format(javaDate)
	}
	s.printf("Xceivers: %d\nLast contact: %s\nLast Block Report: %s\nNum of Blocks: %d\n\n\n",
		node.Transfers, node.LastContact.Format(javaDate), lastReport, node.Blocks)
}

func printTopology(ctx context.Context, s *session, _ []string) error {
	nodes, err := s.client.DataNodes(ctx, client.AllNodes)
	if err != nil {
		return err
	}
	racks := map[string][]string{}
	for _, node := range nodes {
		racks[node.Rack] = append(racks[node.Rack], fmt.Sprintf("   %s %s\n", nameOf(ctx, node), stateNames[node.State].topology))
	}
	for _, rack := range slices.Sorted(maps.Keys(racks)) {
		slices.Sort(racks[rack])
		s.printf("Rack: %s\n%s\n", rack, strings.Join(racks[rack], ""))
	}
	return nil
}

// nameOf gives a DataNode's address, and the name that the address resolves to, if any.
func nameOf(ctx context.Context, node client.DataNode) string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if names, err := net.DefaultResolver.LookupAddr(ctx, node.IP); err == nil && len(names) > 0 {
		return fmt.Sprintf("%s (%s)", node.Addr(), strings.TrimSuffix(names[0], "."))
	}
	return node.Addr()
}

func size(bytes int64) string { return fmt.Sprintf("%d (%s)", bytes, dfs.BytesText(bytes)) }

func percent(part, whole int64, ofNothing float64) string {
	if whole <= 0 {
		return fmt.Sprintf("%.2f%%", ofNothing)
	}
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole))
}
