package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// pollPeriod paces the commands that wait for something.
const pollPeriod = 250 * time.Millisecond

func dfsadmin() tool {
	return tool{name: "dfsadmin", summary: "Inspect and manage a cluster", failure: failure, verbs: []verb{
		{"-report", "[-live] [-dead] [-decommissioning] [-enteringmaintenance] [-inmaintenance] [-slownodes]", 0, 6,
			"Show the space, the blocks that need attention, and the DataNodes: all, or those of the given kinds.", connected(report)},
		{"-printTopology", "", 0, 0, "List the DataNodes by rack.", connected(printTopology)},
		{"-listOpenFiles", "[-blockingDecommission] [-path PATH]", 0, 3, "List the files that have a writer.", listOpenFiles},
		{"-safemode", "enter|leave|get|wait|forceExit", 1, 1,
			"Stop changes, allow them, ask, or wait until they are allowed. forceExit gives up replicas that are newer than the namespace.",
			connected(safeMode)},
		{"-saveNamespace", "[-beforeShutdown]", 0, 1,
			"Take a checkpoint now; writers go on. With -beforeShutdown, only if several have been missed.", connected(saveNamespace)},
		{"-rollEdits", "", 0, 0, "Start a new segment of the log.", connected(rollEdits)},
		{"-fetchImage", "FOLDER|FILE", 1, 1, "Download the active's newest image, and check its digest.", connected(fetchImage)},
		{"-restoreFailedStorage", "true|false|check", 1, 1,
			"Set or show whether NameNodes take back a failed folder once it works again.", connected(restoreFailedStorage)},
		{"-refreshNodes", "", 0, 0, "Read the files of dfs.hosts and dfs.hosts.exclude again.",
			refresh("Refresh nodes", client.NameNode.RefreshNodes)},
		{"-refreshUserToGroupsMappings", "", 0, 0, "Look users' groups up again.",
			refresh("Refresh user to groups mapping", client.NameNode.RefreshGroups)},
		{"-refreshSuperUserGroupsConfiguration", "", 0, 0, "Read the hadoop.proxyuser settings again.",
			refresh("Refresh super user groups configuration", client.NameNode.RefreshProxyUsers)},
		{"-metasave", "FILE", 1, 1, "Make the active describe its DataNodes and troubled blocks in a file of its log folder.", connected(metaSave)},
		{"-setQuota", "NAMES FOLDER...", 2, unlimited, "Limit how many files and folders each folder may hold, itself included.", setQuota},
		{"-clrQuota", "FOLDER...", 1, unlimited, "Lift that limit.", clearQuota},
		{"-setSpaceQuota", "BYTES [-storageType TYPE] FOLDER...", 2, unlimited,
			"Limit the bytes below each folder, counting every replica. BYTES may be like 50g.", setSpaceQuota},
		{"-clrSpaceQuota", "[-storageType TYPE] FOLDER...", 1, unlimited, "Lift that limit.", clearSpaceQuota},
		{"-allowSnapshot", "FOLDER", 1, 1, "Let the folder's owner take snapshots of it.", allowSnapshots("Allowing", (*client.Client).AllowSnapshots)},
		{"-disallowSnapshot", "FOLDER", 1, 1, "Undo that, once it has none.", allowSnapshots("Disallowing", (*client.Client).DisallowSnapshots)},
	}, unsupported: strings.Fields(`provisionSnapshotTrash finalizeUpgrade rollingUpgrade upgrade
		refreshServiceAcl refreshCallQueue refresh refreshNamenodes reconfig getVolumeReport deleteBlockPool setBalancerBandwidth
		getBalancerBandwidth shutdownDatanode evictWriters getDatanodeInfo triggerBlockReport`)}
}

var safeModeActions = map[string]client.SafeModeAction{
	"enter": client.SafeModeEnter, "leave": client.SafeModeLeave, "forceexit": client.SafeModeForceExit,
	"get": client.SafeModeGet, "wait": client.SafeModeGet,
}

func safeMode(ctx context.Context, s *session, args []string) error {
	word := strings.ToLower(args[0])
	action, known := safeModeActions[word]
	if !known {
		return misuse("unknown action %q", args[0])
	}
	return s.onEach("safemode", "in", func(node client.NameNode) (string, error) {
		for {
			switch on, err := node.SafeMode(ctx, action); {
			case !on:
				return "Safe mode is OFF", err
			case word != "wait":
				return "Safe mode is ON", err
			}
			if err := clock.Sleep(ctx, clock.Real{}, pollPeriod); err != nil {
				return "", err
			}
		}
	})
}

func saveNamespace(ctx context.Context, s *session, args []string) error {
	rest := arguments(args)
	beforeShutdown := rest.flag("-beforeShutdown")
	if err := rest.exactly(0); err != nil {
		return err
	}
	var seconds, edits uint64
	if beforeShutdown {
		window, gap, err := s.Config.MissedCheckpoints()
		if err != nil {
			return err
		}
		seconds, edits = uint64(window/time.Second), gap
		s.printf("Do checkpoint if necessary before stopping namenode. The time window is %d seconds, and the transaction gap is %d\n",
			seconds, edits)
	}
	return s.onEach("Save namespace", "for", func(node client.NameNode) (string, error) {
		saved, err := node.SaveNamespace(ctx, seconds, edits)
		if !saved {
			return "No extra checkpoint has been made", err
		}
		return "Save namespace successful", err
	})
}

func rollEdits(ctx context.Context, s *session, _ []string) error {
	txid, err := s.client.RollEdits(ctx)
	if err == nil {
		s.printf("Successfully rolled edit logs.\nNew segment starts at txid %d\n", txid)
	}
	return err
}

func fetchImage(ctx context.Context, s *session, args []string) error {
	node, activeErr := s.active(ctx)
	source, configErr := s.Config.ImageSource()
	if err := errors.Join(activeErr, configErr); err != nil {
		return err
	}
	return source.Download(ctx, node.HTTP, func(name string, body func(io.Writer) error) error {
		target := args[0]
		if info, err := os.Stat(target); err == nil && info.IsDir() {
			target = filepath.Join(target, name)
		}
		if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file, and will not be replaced", target)
		}
		return disk.Replace(disk.OS{}, target, body)
	})
}

func restoreFailedStorage(ctx context.Context, s *session, args []string) error {
	if !slices.Contains([]string{"true", "false", "check"}, args[0]) {
		return misuse("valid args are true|false|check")
	}
	return s.onEach("restoreFailedStorage", "for", func(node client.NameNode) (string, error) {
		on, err := node.RestoreFailedStorage(ctx, args[0])
		return fmt.Sprint("restoreFailedStorage is set to ", on), err
	})
}

func refresh(action string, call func(client.NameNode, context.Context) error) func(context.Context, *session, []string) error {
	return connected(func(ctx context.Context, s *session, _ []string) error {
		return s.onEach(action, "for", func(node client.NameNode) (string, error) { return action + " successful", call(node, ctx) })
	})
}

func metaSave(ctx context.Context, s *session, args []string) error {
	node, err := s.active(ctx)
	if err != nil {
		return err
	}
	if err := s.client.NameNode(node.RPC).MetaSave(ctx, args[0]); err != nil {
		return err
	}
	where := s.uri()
	if s.highlyAvailable() {
		where = node.RPC
	}
	s.printf("Created metasave file %s in the log directory of namenode %s\n", args[0], where)
	return nil
}

func listOpenFiles(ctx context.Context, s *session, args []string) error {
	rest := arguments(args)
	blocking := rest.flag("-blockingDecommission")
	under, err := rest.value("-path", "/")
	if err := errors.Join(err, rest.exactly(0)); err != nil {
		return err
	}
	if under, err = s.connectTo(under); err != nil {
		return err
	}
	s.printf("%-20s\t%-20s\t%s\n", "Client Host", "Client Name", "Open File Path")
	for file, err := range s.client.OpenFiles(ctx, under, blocking) {
		if err != nil {
			return err
		}
		s.printf("%-20s\t%-20s\t%20s\n", file.ClientMachine, file.ClientName, file.Path)
	}
	return nil
}
