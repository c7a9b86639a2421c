package telemetry_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metricservice "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traceservice "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/tools/telemetry"
)

type span struct {
	*tracepb.Span
	service, instance string
}

// collector receives OTLP.
type collector struct {
	traceservice.UnimplementedTraceServiceServer
	mu      sync.Mutex
	spans   []span
	metrics []string
}

func (c *collector) Export(_ context.Context, request *traceservice.ExportTraceServiceRequest) (*traceservice.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, source := range request.GetResourceSpans() {
		about := map[string]string{}
		for _, attribute := range source.GetResource().GetAttributes() {
			about[attribute.GetKey()] = attribute.GetValue().GetStringValue()
		}
		for _, s := range source.GetScopeSpans()[0].GetSpans() {
			c.spans = append(c.spans, span{s, strings.TrimPrefix(about["service.name"], "tuskfs-"), about["service.instance.id"]})
		}
	}
	return new(traceservice.ExportTraceServiceResponse), nil
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	traces, metrics := new(traceservice.ExportTraceServiceRequest), new(metricservice.ExportMetricsServiceRequest)
	switch {
	case r.URL.Path == "/v1/traces" && proto.Unmarshal(body, traces) == nil:
		_, _ = c.Export(r.Context(), traces)
	case r.URL.Path == "/v1/metrics" && proto.Unmarshal(body, metrics) == nil:
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, m := range metrics.GetResourceMetrics()[0].GetScopeMetrics()[0].GetMetrics() {
			c.metrics = append(c.metrics, m.GetName())
		}
	default:
		http.Error(w, "not OTLP", http.StatusBadRequest)
	}
}

// paths names each span by the way to it from the root, and lists the processes that made such spans. Of traces with
// the same root it keeps the last.
func (c *collector) paths() map[string][]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var pathOf func(span) string
	pathOf = func(s span) string {
		own := s.service + ":" + s.GetName()
		if s.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR {
			own += " failed"
		}
		for _, parent := range c.spans {
			if bytes.Equal(parent.GetSpanId(), s.GetParentSpanId()) && bytes.Equal(parent.GetTraceId(), s.GetTraceId()) {
				return pathOf(parent) + " > " + own
			}
		}
		if len(s.GetParentSpanId()) > 0 {
			return "? > " + own
		}
		return own
	}
	paths := map[string][]string{}
	last := map[string][]byte{}
	for _, s := range c.spans {
		if len(s.GetParentSpanId()) == 0 {
			last[s.GetName()] = s.GetTraceId()
		}
	}
	for _, s := range c.spans {
		path := pathOf(s)
		if root, _, _ := strings.Cut(strings.TrimPrefix(path, "dfs:"), " > "); last[root] != nil && !bytes.Equal(last[root], s.GetTraceId()) {
			continue
		}
		if !slices.Contains(paths[path], s.instance) {
			paths[path] = append(paths[path], s.instance)
		}
	}
	return paths
}

func collect(t *testing.T) *collector {
	c := new(collector)
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	return c
}

func TestOneTraceFollowsAWrite(t *testing.T) {
	received := collect(t)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "200")
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true})
	shell := func(args ...string) int {
		args = append([]string{"dfs", "--config", cluster.ConfDir()}, args...)
		return cli.Main(t.Context(), dfs.Commands(), args, nil, io.Discard, t.Output())
	}
	local := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(local, []byte("hello"), 0o600))
	must(t, cluster.Client().WriteFile(t.Context(), "/untraced", []byte("hello")))
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	unsampled := shell("-mkdir", "/unsampled")
	t.Setenv("OTEL_TRACES_SAMPLER", "always_on")
	if put, read, refused := shell("-put", local, "/f"), shell("-cat", "/f"), shell("-touch", "/f/below"); unsampled+put+read != 0 || refused == 0 {
		t.Fatalf("the shell exited with %d, %d, %d and %d", unsampled, put, read, refused)
	}

	const root, hop = "dfs:dfs -put", " > datanode:OpWriteBlock"
	want := map[string]int{root + hop: 1, root + hop + hop: 1, root + hop + hop + hop: 1, "dfs:dfs -cat > datanode:OpReadBlock": 1, "dfs:dfs -touch failed": 1}
	for _, call := range []string{"create", "addBlock", "complete"} {
		want[fmt.Sprintf("%s > dfs:%s > namenode:%[2]s > namenode:commit > journalnode:sync", root, call)] = 3
	}
	again := time.Tick(5 * time.Second)
	eventually(t, func() (err error) {
		select {
		case <-again: // A starved member gets an edit from its peers, without the trace.
			shell("-put", "-f", local, "/f")
		default:
		}
		got := received.paths()
		for path, processes := range want {
			if len(got[path]) != processes {
				err = errors.Join(err, fmt.Errorf("%d processes sent %s", len(got[path]), path))
			}
		}
		for path := range got {
			if !strings.HasPrefix(path, "dfs:dfs -") || strings.Contains(path, "-mkdir") {
				err = errors.Join(err, fmt.Errorf("a stray span: %s", path))
			}
		}
		received.mu.Lock()
		defer received.mu.Unlock()
		for _, name := range []string{"tuskfs.namenode.txid", "tuskfs.journal.syncs", "tuskfs.datanode.written", "go.goroutine.count"} {
			if !slices.Contains(received.metrics, name) {
				err = errors.Join(err, fmt.Errorf("nobody sent %s", name))
			}
		}
		return err
	})
}

// run makes one span, and returns the log.
func run(t *testing.T) string {
	var log strings.Builder
	watcher := telemetry.Start("test", slog.New(slog.NewTextHandler(&log, nil)))
	must(t, watcher.Trace(t.Context(), "work", func(context.Context) error { return nil }))
	watcher.Close()
	return log.String()
}

func TestTracesOverGRPC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	received, server := new(collector), grpc.NewServer()
	traceservice.RegisterTraceServiceServer(server, received)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://"+listener.Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	t.Setenv("OTEL_SERVICE_NAME", "mine")
	eventually(t, func() error {
		if log := run(t); received.paths()["mine:work"] == nil {
			return fmt.Errorf("received %v: %s", received.paths(), log)
		}
		return nil
	})
}

func TestVariablesThatSendNothing(t *testing.T) {
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	for variable, warning := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=": "", "OTEL_SDK_DISABLED=TRUE": "", "OTEL_TRACES_EXPORTER=none": "",
		"OTEL_TRACES_EXPORTER=zipkin": "zipkin is unsupported", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=smoke": "want http/protobuf or grpc",
		"OTEL_EXPORTER_OTLP_ENDPOINT=127.0.0.1:1":     "is not a URL",
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + refusing.URL: "cannot export",
	} {
		t.Run(variable, func(t *testing.T) {
			received := collect(t)
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
			if log := run(t); len(received.paths()) > 0 || !strings.Contains(log, warning) || warning == "" && log != "" {
				t.Errorf("received %v, and logged %q", received.paths(), log)
			}
		})
	}
}
