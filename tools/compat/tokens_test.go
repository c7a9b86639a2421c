//go:build compat

package compat

import (
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func TestTheStockClientReplacesAnExpiredToken(t *testing.T) {
	t.Parallel()
	pipelinetest.OutliveToken(t, func(cluster *testcluster.Cluster, path string) func() string {
		command := java(t, cluster.ConfDir(), "LateReader", path)
		input, err := command.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		reader := testcluster.Spawn(t, command)
		reader.Line("opened")
		return func() string {
			_ = input.Close()
			_, content, _ := strings.Cut(reader.Wait().Must(t), "read ")
			return strings.TrimSpace(content)
		}
	})
}
