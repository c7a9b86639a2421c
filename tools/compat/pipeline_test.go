//go:build compat

package compat

import (
	"bufio"
	"encoding/binary"
	"errors"
	"flag"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

var fullSize = flag.Bool("full", false, "write 300 MB in blocks of 128 MB in the pipeline tests, instead of an eighth of that")

func pipelineUnit() int64 {
	if *fullSize {
		return 1 << 20
	}
	return 1 << 17
}

func TestPipelineUnderTheStockClient(t *testing.T) {
	t.Parallel()
	pipelinetest.Subject{
		Unit:   pipelineUnit(),
		Create: startJavaWriter,
		Command: func(t *testing.T, cluster *testcluster.Cluster, args ...string) testcluster.Result {
			return hdfs(t, cluster.ConfDir(), args[0], args[1:]...)
		},
	}.Run(t)
}

func TestPipelineUnderTheGoClient(t *testing.T) {
	t.Parallel()
	pipelinetest.GoClient(pipelineUnit()).Run(t)
}

// javaWriter drives java/PipelineWriter.java.
type javaWriter struct {
	*testcluster.Process
	orders  io.WriteCloser
	answers *bufio.Reader
}

func startJavaWriter(t *testing.T, cluster *testcluster.Cluster, request pipelinetest.Request) pipelinetest.Writer {
	confDir := t.TempDir()
	command := java(t, confDir, "PipelineWriter", append([]string{request.Path}, request.Favored...)...)
	orders, inErr := command.StdinPipe()
	answers, stdout, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr, cluster.Config().With(request.Settings).WriteSite(confDir)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = answers.Close() })
	command.Stdout = stdout
	defer stdout.Close()
	return javaWriter{testcluster.Spawn(t, command), orders, bufio.NewReader(answers)}
}

func (w javaWriter) order(letter byte, data []byte) error {
	if _, err := w.orders.Write(append(binary.BigEndian.AppendUint32([]byte{letter}, uint32(len(data))), data...)); err != nil {
		return err
	}
	answer, err := w.answers.ReadString('\n')
	if err == nil && strings.TrimSpace(answer) != "ok" {
		return errors.New(answer)
	}
	return err
}

func (w javaWriter) Write(p []byte) (int, error) { return len(p), w.order('w', p) }
func (w javaWriter) Flush() error                { return w.order('f', nil) }
func (w javaWriter) Sync() error                 { return w.order('s', nil) }
func (w javaWriter) Close() error                { return errors.Join(w.order('c', nil), w.orders.Close()) }
