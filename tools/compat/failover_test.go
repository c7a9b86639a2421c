//go:build compat

package compat

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

var failovers = flag.Int("failovers", 6, "how many failovers TestFailoversUnderTheStockClient causes")

func TestFailoversUnderTheStockClient(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{HA: true, Settings: map[string]string{
		"dfs.namenode.fs-limits.min-block-size": "0",
	}})
	command := java(t, cluster.ConfDir(), "FailoverLoad")
	input, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	load := testcluster.Spawn(t, command)
	awaitProgress := func(round int) {
		fmt.Fprintf(input, "%d.\n", round)
		load.Line(fmt.Sprintf("progress %d.", round))
	}
	admin := cluster.Client()
	for round := range *failovers {
		cluster.WaitReady()
		awaitProgress(round)
		from := cluster.Active()
		to := map[string]string{"nn1": "nn2", "nn2": "nn1"}[from]
		awaitSuccessor := func() {
			testcluster.Eventually(t, func() error {
				status, err := admin.NameNode(cluster.Endpoints(to).RPC).Status(t.Context())
				if err == nil && status.Role.String() != "ACTIVE" {
					err = fmt.Errorf("%s is %s", to, status.Role)
				}
				return err
			})
		}
		switch round % 3 {
		case 0:
			cluster.Kill(from)
			awaitSuccessor()
			cluster.Restart(from)
		case 1:
			cluster.Freeze(from)
			awaitSuccessor()
			if err := admin.MkdirAll(t.Context(), fmt.Sprint("/while-frozen-", round), 0o755); err != nil {
				t.Fatal(err)
			}
			cluster.Thaw(from)
		case 2:
			hdfs(t, cluster.ConfDir(), "haadmin", "-failover", from, to).Must(t)
			awaitSuccessor()
		}
	}
	awaitProgress(*failovers)
	if err := input.Close(); err != nil {
		t.Fatal(err)
	}
	_, steps, verified := strings.Cut(load.Wait().Must(t), "verified")
	if !verified {
		t.Fatal("the load verified nothing")
	}
	t.Log("steps by worker:", steps)
	if states := hdfs(t, cluster.ConfDir(), "haadmin", "-getAllServiceState").Must(t); strings.Count(states, "active") != 1 ||
		!strings.Contains(states, "standby") || !strings.Contains(states, "observer") {
		t.Errorf("the roles are:\n%s", states)
	}
}
