//go:build compat

package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/feedcmd"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// startPrometheus runs one with the manual's rules.
func startPrometheus(t *testing.T, address string, targets []string) {
	dir := t.TempDir()
	rules, err := filepath.Abs("../packaging/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	settings := fmt.Sprintf(`
global: {scrape_interval: 4s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: tuskfs, static_configs: [{targets: ["%s"]}]}]`, rules, strings.Join(targets, `", "`))
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("prometheus", "--web.listen-address", address)
	command.Dir = dir
	testcluster.Spawn(t, command)
}

func askPrometheus(address, path string, data any) error {
	response, err := http.Get("http://" + address + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(&struct{ Data any }{data})
}

// cutOff restarts a NameNode, and then takes away its way to the JournalNodes.
func cutOff(t *testing.T, cluster *testcluster.Cluster, name string) {
	var members []config.Endpoints
	for _, member := range cluster.Names(layout.JournalNode) {
		link := testcluster.Forward(t, "127.0.0.1:0", cluster.Endpoints(member).RPC)
		defer link.Cut()
		members = append(members, config.Endpoints{RPC: link.Addr})
	}
	cluster.Configure(name, map[string]string{"dfs.namenode.shared.edits.dir": config.JournalURI(members, config.LocalNameservice)})
	cluster.Restart(name)
	cluster.WaitReady()
}

func TestPrometheusScrapesEveryDaemonAndAlerts(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{HA: true})
	running, err := feedcmd.Start(t.Context(), cluster.Config().With(map[string]string{"tuskfs.feed.http-address": "127.0.0.1:0"}),
		feed.Options{Dir: t.TempDir(), Address: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	targets := []string{running.Site.Addr().HTTP}
	for _, name := range cluster.Names(layout.JournalNode, layout.NameNode, layout.DataNode) {
		targets = append(targets, cluster.Endpoints(name).HTTP)
	}
	cutOff(t, cluster, layout.Observer)
	if err := cluster.Client().MkdirAll(t.Context(), "/unseen", 0o755); err != nil {
		t.Fatal(err)
	}
	address := cluster.Endpoints("jn1").Data // It is reserved, and a JournalNode has no use for it.
	startPrometheus(t, address, targets)

	// Each alert that is pending or firing shows by its name.
	await := func(daemons int, alerts ...string) {
		t.Helper()
		testcluster.Eventually(t, func() error {
			var scraped struct{ Result []any }
			var loaded struct {
				Groups []struct {
					Rules []struct{ Name, Health, State string }
				}
			}
			err := errors.Join(askPrometheus(address, "rules", &loaded), askPrometheus(address, "query?query="+url.QueryEscape("up == 1 and go_goroutine_count"), &scraped))
			if err != nil || len(scraped.Result) != daemons || len(loaded.Groups) != 1 {
				return fmt.Errorf("%d daemons are scraped, with the rules %v: %w", len(scraped.Result), loaded, err)
			}
			for _, rule := range loaded.Groups[0].Rules {
				if rule.Health != "ok" || (rule.State != "inactive") != slices.Contains(alerts, rule.Name) {
					return fmt.Errorf("the rule %+v", rule)
				}
			}
			return nil
		})
	}
	await(10, "NameNodeLags", "JournalMemberOut") // It knows the members by addresses that no other NameNode vouches for.
	cluster.Configure(layout.Observer, nil)
	cluster.Restart(layout.Observer)
	await(10)
	cluster.Kill("jn2", "jn3")
	await(8, "DaemonDown", "NoActiveNameNode", "JournalMemberOut")
}
