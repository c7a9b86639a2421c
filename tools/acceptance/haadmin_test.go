package acceptance

import (
	"slices"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func TestHAAdminMovesTheActiveByHand(t *testing.T) {
	t.Parallel()
	const automatic = "dfs.ha.automatic-failover.enabled"
	cluster := testcluster.Start(t, testcluster.Options{HA: true, DataNodes: 1})
	haadmin := func(args ...string) testcluster.Result {
		return cluster.Run(slices.Concat([]string{"haadmin", "-D", automatic + "=false"}, args)...)
	}
	wantActive := func(name string) {
		t.Helper()
		if role := haadmin("-getServiceState", name).Must(t); role != "active\n" {
			t.Fatalf("%s is %s", name, role)
		}
	}
	store(t, cluster.Client(), "/kept")
	nameNodes := []string{"nn1", "nn2", "nn3"}
	cluster.Kill(nameNodes...)
	for _, name := range nameNodes {
		cluster.Configure(name, map[string]string{automatic: "false"})
	}
	cluster.Restart(nameNodes...)

	haadmin("-transitionToActive", "nn1").Must(t)
	wantActive("nn1")
	cluster.WaitReady()
	wantRefusal(t, haadmin("-transitionToActive", "nn2"), "Node nn1 is already active")
	wantRefusal(t, haadmin("-failover", "nn1", "nn3"), "to an observer")
	haadmin("-failover", "nn1", "nn2").Must(t)
	wantActive("nn2")

	cluster.Kill("nn2")
	wantRefusal(t, haadmin("-transitionToActive", "nn1"), "cannot tell whether nn2 is active")
	haadmin("-failover", "nn2", "nn1").Must(t)
	wantActive("nn1")
	wantStored(t, cluster.Client(), "/kept")
}
