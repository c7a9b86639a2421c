package workload

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
)

//go:embed Driver.java
var driverSource []byte

// Java is one JVM that runs any number of Hadoop's own clients. See Driver.java for its half.
type Java struct {
	process *exec.Cmd
	dir     string
	input   io.Closer
	ended   chan struct{}

	mu       sync.Mutex
	requests *json.Encoder
	waiting  map[string]chan history.Reply // By client.
}

type javaRequest struct {
	Client   string `json:"client"`
	Observer bool   `json:"observer"`
	history.Request
	Data      []byte `json:"data,omitempty"`
	BlockSize int64  `json:"blockSize"`
}

// StartJava needs a JDK, Hadoop's jars on classpath, and the cluster's site files in confDir. Hadoop's warnings go to log.
func StartJava(ctx context.Context, classpath, confDir string, log io.Writer) (_ *Java, err error) {
	j := &Java{ended: make(chan struct{}), waiting: map[string]chan history.Reply{}}
	if j.dir, err = os.MkdirTemp("", "tuskfs-chaos-java"); err != nil {
		return nil, err
	}
	if err := j.start(ctx, confDir+string(os.PathListSeparator)+classpath, log); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the Java clients: %w", err), os.RemoveAll(j.dir))
	}
	if reply := j.driver("probe", false).do(history.Request{Op: quit}); reply.Outcome != history.Done {
		return nil, errors.Join(fmt.Errorf("the Java clients do not work: %s", reply.Error), j.Close())
	}
	return j, nil
}

func (j *Java) start(ctx context.Context, classpath string, log io.Writer) error {
	source := filepath.Join(j.dir, "Driver.java")
	if err := os.WriteFile(source, driverSource, 0o644); err != nil {
		return err
	}
	j.process = exec.CommandContext(ctx, "java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx256m",
		"-Djava.net.preferIPv4Stack=true", "-cp", classpath, source)
	j.process.Stderr = log
	input, inErr := j.process.StdinPipe()
	output, outErr := j.process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	j.input, j.requests = input, json.NewEncoder(input)
	if err := j.process.Start(); err != nil {
		return err
	}
	go j.deliver(json.NewDecoder(output))
	return nil
}

func (j *Java) deliver(replies *json.Decoder) {
	defer close(j.ended)
	for {
		var call history.Call
		if replies.Decode(&call) != nil {
			return
		}
		j.mu.Lock()
		j.waiting[call.Client] <- call.Reply
		delete(j.waiting, call.Client)
		j.mu.Unlock()
	}
}

// Close ends the JVM.
func (j *Java) Close() error {
	_ = j.input.Close() // Wait tells how it ended.
	<-j.ended
	return errors.Join(j.process.Wait(), os.RemoveAll(j.dir))
}

// quit closes a client.
const quit history.Op = "quit"

type javaDriver struct {
	*Java
	client   string
	observer bool
}

func (j *Java) driver(client string, observer bool) driver { return javaDriver{j, client, observer} }

func (d javaDriver) do(r history.Request) history.Reply {
	request := javaRequest{Client: d.client, Observer: d.observer, Request: r, BlockSize: fileBlockSize}
	switch r.Op {
	case history.Write:
		request.Data = history.Content(r.Tag, r.Size)
	case history.Touch:
		request.BlockSize = r.Tag * tagUnit
	}
	answer := make(chan history.Reply, 1)
	d.mu.Lock()
	if _, busy := d.waiting[d.client]; busy {
		d.mu.Unlock()
		return history.Reply{Outcome: history.Rejected, Error: "an earlier call has not ended"}
	}
	d.waiting[d.client] = answer
	_ = d.requests.Encode(request) // It fails only if the JVM has ended.
	d.mu.Unlock()
	select {
	case reply := <-answer:
		for name := range reply.Entries {
			reply.Entries[name] /= tagUnit
		}
		return reply
	case <-d.ended:
		return history.Reply{Outcome: history.InDoubt, Error: "the JVM has ended"}
	}
}

func (d javaDriver) Close() error {
	if reply := d.do(history.Request{Op: quit}); reply.Outcome != history.Done {
		return fmt.Errorf("cannot close %s: %s", d.client, reply.Error)
	}
	return nil
}
