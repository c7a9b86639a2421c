package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

func TestEveryWorkloadRunsAndLeavesNothing(t *testing.T) {
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true, Settings: map[string]string{"dfs.replication": "1"}})
	args := []string{"--seconds", "0.01", "--json", "--dir", "/scratch"}
	names := slices.Sorted(maps.Keys(workloads))
	for _, name := range names {
		args = append(args, name+":2")
	}
	var out bytes.Buffer
	request, err := parse(args)
	if err := errors.Join(err, request.run(t.Context(), &cli.Env{Stdout: &out, Config: cluster.Config()}, scale{2, 5, 2})); err != nil {
		t.Fatal(err)
	}
	lines := json.NewDecoder(&out)
	for _, name := range names {
		var r result
		if err := lines.Decode(&r); err != nil || r.Workload != name+":2" || r.Ops < 2 || !(0 < r.P50 && r.P50 <= r.P99 && r.P99 <= r.Max) {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
	if left, err := cluster.Client().ReadDir(t.Context(), "/scratch"); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
	for held, err := range cluster.Client().ListDeleted(t.Context(), "/") {
		t.Errorf("it left %v for undelete, %v", held, err)
	}
}

func TestAWrongAnswerOrAMissingObserverIsAnError(t *testing.T) {
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true, Settings: map[string]string{"dfs.replication": "1"}})
	options, _ := cluster.Config().Client("")
	s, err := openSite(t.Context(), options, "/", scale{smallFiles: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer s.close(t.Context())
	s.filled[small] = true
	if err := s.client.WriteFile(t.Context(), s.smallFiles[0], make([]byte, smallBytes)); err != nil {
		t.Fatal(err)
	}
	for name, cause := range map[string]string{"read-small": "wrong answer", "write-then-observe": "is an observer"} {
		if _, err := s.measure(t.Context(), spec{name, 1}, time.Millisecond, 1); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", name, err, cause)
		}
	}
}

func TestArguments(t *testing.T) {
	for args, cause := range map[string]string{
		"stat": "stat:THREADS", "stat:0": "1 to 4096", "sprint:1": "no group or workload", "--seconds NaN": "more than 0",
		"--rounds 0": "1 or more", "hdfs://host/data": "--dir",
	} {
		if _, err := parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", args, err, cause)
		}
	}
	if r, err := parse([]string{"hdfs://host:8020/"}); err != nil || r.authority != "host:8020" || len(r.specs) != 20 {
		t.Errorf("got %+v, %v", r, err)
	}
}
