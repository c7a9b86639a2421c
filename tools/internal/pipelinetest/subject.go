// Package pipelinetest breaks write pipelines of real processes, under whichever client it is given.
package pipelinetest

import (
	"io"
	"maps"
	"strconv"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// Writer is a file that a client has open.
type Writer interface {
	io.WriteCloser
	Flush() error
	Sync() error
	// Kill ends the client without a word to any server.
	Kill()
}

// Request says what to create.
type Request struct {
	Path     string
	Favored  []string          // Transfer addresses, which fix the order of the pipeline.
	Settings map[string]string // On top of the cluster's.
}

// Subject is a client under test.
type Subject struct {
	Create func(t *testing.T, cluster *testcluster.Cluster, request Request) Writer
	// Command runs an operator's command, such as fsck.
	Command func(t *testing.T, cluster *testcluster.Cluster, args ...string) testcluster.Result
	// Unit scales the files: blocks have 128 units, and the large file 300. It is a multiple of four bytes.
	Unit int64
}

// GoClient is TuskFS's own client and commands.
func GoClient(unit int64) Subject {
	return Subject{
		Unit: unit,
		Create: func(t *testing.T, cluster *testcluster.Cluster, request Request) Writer {
			c := cluster.Client(request.Settings)
			w, err := c.Create(t.Context(), request.Path, client.CreateOptions{FavoredNodes: request.Favored})
			check(t, err)
			return goWriter{w, c}
		},
		Command: func(_ *testing.T, cluster *testcluster.Cluster, args ...string) testcluster.Result {
			return cluster.Run(args...)
		},
	}
}

type goWriter struct {
	*client.Writer
	client *client.Client
}

func (w goWriter) Kill() { _ = w.client.Close() }

// Run plays every scenario.
func (s Subject) Run(t *testing.T) {
	t.Run("a DataNode dies mid-block", s.dataNodeDies)
	t.Run("no DataNode is spare", s.noSpare)
	t.Run("a DataNode shuts down", s.dataNodeShutsDown)
	t.Run("the writer dies", s.writerDies)
	t.Run("the writer dies unattended", s.writerDiesUnattended)
}

// Brisk returns settings under which repairs take no time worth waiting for, and blocks may be small.
func Brisk(more map[string]string) map[string]string {
	settings := map[string]string{
		"dfs.heartbeat.interval":                   "200ms",
		"dfs.namenode.redundancy.interval.seconds": "100ms",
		"dfs.namenode.fs-limits.min-block-size":    "0",
	}
	maps.Copy(settings, more)
	return settings
}

func (s Subject) start(t *testing.T, dataNodes int) *testcluster.Cluster {
	settings := Brisk(map[string]string{"dfs.blocksize": strconv.FormatInt(128*s.Unit, 10)})
	return testcluster.Start(t, testcluster.Options{DataNodes: dataNodes, Settings: settings})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
