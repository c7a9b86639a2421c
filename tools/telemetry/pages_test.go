package telemetry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/node"
	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/projections/nameserver"
	"github.com/tuskfs/tuskfs/tools/feedcmd"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, layout.Poll(ctx, check))
}

// A site is a daemon's HTTP address.
type site struct {
	*testing.T
	address string
}

func siteOf(t *testing.T, cluster *minicluster.Cluster, name string) site {
	return site{t, cluster.Endpoints(name).HTTP}
}

func (s site) get(path string) (status int, body string) {
	s.Helper()
	response, err := http.Get("http://" + s.address + path)
	must(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.T, err)
	return response.StatusCode, string(text)
}

func (s site) decode(path string, into any) {
	s.Helper()
	status, body := s.get(path)
	if err := json.Unmarshal([]byte(body), into); err != nil || status != http.StatusOK {
		s.Fatalf("%s: %d %s: %v", path, status, body, err)
	}
}

// metric adds up the series whose line starts with the name and labels given. It is NaN if there is none.
func (s site) metric(series string) float64 {
	_, page := s.get("/metrics")
	lines := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(series)+`(?:\{.*\})? (\S+)$`).FindAllStringSubmatch(page, -1)
	if lines == nil {
		return math.NaN()
	}
	var sum float64
	for _, line := range lines {
		value, err := strconv.ParseFloat(line[1], 64)
		must(s.T, err)
		sum += value
	}
	return sum
}

func (s site) attribute(bean, name string) any {
	s.Helper()
	var answer struct{ Beans []map[string]any }
	if s.decode("/jmx?get="+url.QueryEscape("Hadoop:name="+bean+",*::"+name), &answer); len(answer.Beans) != 1 {
		s.Fatalf("%s matches %v", bean, answer.Beans)
	}
	return answer.Beans[0][name]
}

// shows waits until each metric, or each BEAN::ATTRIBUTE, has its value.
func (s site) shows(want map[string]any) {
	s.Helper()
	for name, value := range want {
		if number, ok := value.(int); ok {
			value = float64(number)
		}
		eventually(s.T, func() error {
			var got any
			if bean, attribute, ok := strings.Cut(name, "::"); ok {
				got = s.attribute(bean, attribute)
			} else {
				got = s.metric(name)
			}
			if got != value {
				return fmt.Errorf("%s is %v, want %v", name, got, value)
			}
			return nil
		})
	}
}

func (s site) answers(path string, status int, text string) {
	s.Helper()
	eventually(s.T, func() error {
		if got, body := s.get(path); got != status || !strings.Contains(body, text) {
			return fmt.Errorf("%s gave %d %q, want %d %q", path, got, body, status, text)
		}
		return nil
	})
}

func TestFiguresFollowTheCluster(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true, Settings: map[string]string{"dfs.heartbeat.interval": "100ms"}})
	ctx, c, nn, dn, jn := t.Context(), cluster.Client(), siteOf(t, cluster, "nn1"), siteOf(t, cluster, "dn1"), siteOf(t, cluster, "jn1")
	must(t, c.WriteFile(ctx, "/d/closed", make([]byte, 1000)))
	_, err := c.ReadFile(ctx, "/d/closed")
	must(t, err)
	must(t, c.Chtimes(ctx, "/d/closed", time.Unix(1, 0), time.Unix(1, 0)))
	reopened := time.Now().Truncate(time.Millisecond)
	open, err := c.Append(ctx, "/d/closed", client.AppendOptions{NewBlock: true})
	must(t, err)

	var stats nameserver.Stats
	if nn.decode("/stats", &stats); stats.OldestOpen.Before(reopened) || stats.Replication != 3 || len(stats.DataNodes) != 3 || stats.DataNodes[0].MaxTransfers == 0 {
		t.Errorf("an old file was opened at %v, and the stats are %+v", reopened, stats)
	}
	txid := int(stats.Txid)
	nn.shows(map[string]any{
		`tuskfs_namenode_role{role="active"}`: 1, `tuskfs_namenode_calls_total{method="append"}`: 1, "tuskfs_namenode_lag": 0,
		"tuskfs_namenode_journal_member_voting": 3, "NameNodeStatus::State": "active", "NameNodeActivity::AddBlockOps": 1,
		"FSNamesystem::FilesTotal": 3, "FSNamesystem::BlocksTotal": 1, "FSNamesystem::NumFilesUnderConstruction": 1,
		"FSNamesystem::TransactionsSinceLastCheckpoint": txid, "FSNamesystem::TransactionsSinceLastLogRoll": txid,
		"FSNamesystem::LastCheckpointTime": int(stats.ImageTime.UnixMilli()), "FSNamesystemState::NumLiveDataNodes": 3,
		"NameNodeInfo::JournalTransactionInfo": fmt.Sprintf(`{"LastAppliedOrWrittenTxId":"%d","MostRecentCheckpointTxId":"0"}`, txid),
	})
	jn.shows(map[string]any{"Journal-*::LastWrittenTxId": txid, "Journal-*::LastPromisedEpoch": int(stats.Epoch)})
	var journal node.Stats
	jn.decode("/stats", &journal)
	for name, log := range journal.Logs {
		if log.RecentEpochs == 0 || log.Records == 0 || log.Syncs.FiveMinutes.Count == 0 || log.Syncs.FiveMinutes.P99 == 0 {
			t.Errorf("the log %s has %+v", name, log)
		}
		jn.shows(map[string]any{"Journal-*::Syncs300s99thPercentileLatencyMicros": int(log.Syncs.FiveMinutes.P99.Microseconds())})
	}
	dn.shows(map[string]any{"DataNodeActivity-*::BytesWritten": 1000, "DataNodeActivity-*::BlocksWritten": 1, "tuskfs_datanode_replicas": 1})
	const read = "tuskfs_datanode_read_bytes_total"
	eventually(t, func() error {
		if total := dn.metric(read) + siteOf(t, cluster, "dn2").metric(read) + siteOf(t, cluster, "dn3").metric(read); total != 1000 {
			return fmt.Errorf("the DataNodes sent %v bytes", total)
		}
		return nil
	})

	_, err = open.Write([]byte("more"))
	must(t, errors.Join(err, open.Flush()))
	dn.shows(map[string]any{"DataNodeInfo::XceiverCount": 1})
	nn.shows(map[string]any{"FSNamesystem::TotalLoad": 3})
	must(t, errors.Join(open.Close(), c.SetReplication(ctx, "/d/closed", 4)))
	_, err = cluster.NameNode("nn1").Checkpoints().SaveNow(ctx, 0, 0)
	must(t, err)
	nn.shows(map[string]any{
		"tuskfs_namenode_oldest_open_time_seconds": 0, "FSNamesystem::UnderReplicatedBlocks": 2,
		"FSNamesystem::TransactionsSinceLastCheckpoint": 0, "FSNamesystem::TransactionsSinceLastLogRoll": 0,
	})
	must(t, cluster.Stop("jn3"))
	nn.shows(map[string]any{"tuskfs_namenode_journal_member_voting": 2})
}

func TestHealthAndReadinessSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true, DataNodes: 1})
	nn, dn, jn := siteOf(t, cluster, "nn1"), siteOf(t, cluster, "dn1"), siteOf(t, cluster, "jn1")
	for _, s := range []site{nn, dn, jn} {
		s.answers("/healthz", http.StatusOK, "ok")
		s.answers("/readyz", http.StatusOK, "ok")
	}
	cluster.Disk("jn1").SetFault(func(disk.Op, string) error { return syscall.EIO })
	must(t, cluster.Client().MkdirAll(t.Context(), "/d", 0o755))
	jn.answers("/healthz", http.StatusServiceUnavailable, syscall.EIO.Error())
	cluster.Disk("jn1").SetFault(nil)
	must(t, cluster.Client().MkdirAll(t.Context(), "/e", 0o755))
	jn.answers("/healthz", http.StatusOK, "ok")

	_, err := cluster.Client().NameNode(cluster.Endpoints("nn1").RPC).SafeMode(t.Context(), client.SafeModeEnter)
	must(t, err)
	nn.answers("/readyz", http.StatusServiceUnavailable, "turned on manually")
	must(t, cluster.Stop("jn2", "jn3"))
	nn.answers("/readyz", http.StatusServiceUnavailable, "majority of the JournalNodes")
	nn.answers("/healthz", http.StatusOK, "ok")
	must(t, cluster.Restart(t.Context(), "jn2"))
	must(t, cluster.Stop("nn1")) // One that has only lost its quorum still admits DataNodes, until it steps down.
	must(t, cluster.Restart(t.Context(), "dn1"))
	dn.answers("/readyz", http.StatusServiceUnavailable, "no active NameNode")
	must(t, cluster.Restart(t.Context(), "nn1"))
	dn.answers("/readyz", http.StatusOK, "ok")
}

func TestTheManualAndTheAlertsNameOnlyWhatIsServed(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1})
	running, err := feedcmd.Start(t.Context(), cluster.Config().With(map[string]string{"tuskfs.feed.http-address": "127.0.0.1:0"}),
		feed.Options{Dir: t.TempDir(), Address: "127.0.0.1:0"})
	must(t, err)
	defer func() { must(t, running.Close()) }()
	feedSite := site{t, running.Site.Addr().HTTP}
	must(t, cluster.Client().MkdirAll(t.Context(), "/d", 0o755))
	feedSite.shows(map[string]any{"tuskfs_feed_txid": int(cluster.NameNode("nn1").View().Txid())})
	feedSite.answers("/readyz", http.StatusOK, "ok")

	var metrics string
	sites := map[string]site{"namenode": siteOf(t, cluster, "nn1"), "journal": siteOf(t, cluster, "jn1"), "datanode": siteOf(t, cluster, "dn1"), "feed": feedSite}
	for _, s := range sites {
		_, page := s.get("/metrics")
		metrics += page
	}
	manual, err := os.ReadFile("../../docs/operations.md")
	must(t, err)
	alerts, err := os.ReadFile("../packaging/alerts.yml")
	must(t, err)
	for _, name := range regexp.MustCompile(`\b(tuskfs|process)_\w+`).FindAllString(string(manual)+string(alerts), -1) {
		if !strings.Contains(metrics, "# TYPE "+name+" ") {
			t.Errorf("no daemon serves %s", name)
		}
	}
	rows := regexp.MustCompile("\\| `tuskfs_([a-z]+)_\\w+` \\| `(\\S+)`: (.*)").FindAllStringSubmatch(string(manual), -1)
	if len(rows) == 0 {
		t.Fatal("the manual has no table of beans")
	}
	for _, row := range rows {
		for _, attribute := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(row[3], -1) {
			sites[row[1]].attribute(row[2], attribute[1])
		}
	}
}
