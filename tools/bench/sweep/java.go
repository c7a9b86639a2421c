package main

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
	"strings"
	"time"
)

//go:embed Sweep.java
var javaSource []byte

// javaLogging overrides the class path's, where a line for each call would be timed too.
const javaLogging = `log4j.rootLogger=WARN,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
`

// java is the driver of Hadoop's own client. Sweep.java is its other half.
type java struct {
	dir      string
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func startJava(ctx context.Context, classPath, conf string, log io.Writer) (_ driver, err error) {
	j := &java{}
	if j.dir, err = os.MkdirTemp("", "tuskfs-sweep"); err != nil {
		return nil, err
	}
	if err := j.start(ctx, strings.Join([]string{j.dir, conf, classPath}, string(os.PathListSeparator)), log); err != nil {
		return nil, errors.Join(err, os.RemoveAll(j.dir))
	}
	if _, err := j.run(ctx, [][]call{}); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

func (j *java) start(ctx context.Context, classPath string, log io.Writer) (err error) {
	source, data := filepath.Join(j.dir, "Sweep.java"), filepath.Join(j.dir, "pattern")
	if err := errors.Join(os.WriteFile(source, javaSource, 0o600), os.WriteFile(data, pattern, 0o600),
		os.WriteFile(filepath.Join(j.dir, "log4j.properties"), []byte(javaLogging), 0o600)); err != nil {
		return err
	}
	j.process = exec.CommandContext(ctx, "java", "-XX:+UseParallelGC", "-Djava.net.preferIPv4Stack=true", "-cp", classPath, source, data)
	j.process.Stderr = log
	if j.requests, err = j.process.StdinPipe(); err != nil {
		return err
	}
	replies, err := j.process.StdoutPipe()
	if err != nil {
		return err
	}
	j.replies = json.NewDecoder(replies)
	return j.process.Start()
}

func (j *java) run(ctx context.Context, scripts [][]call) (time.Duration, error) {
	defer context.AfterFunc(ctx, func() { _ = j.process.Process.Kill() })() // Nothing else interrupts a call.
	var reply struct {
		Answers [][]string
		Took    time.Duration
		Error   string
	}
	if err := errors.Join(json.NewEncoder(j.requests).Encode(scripts), j.replies.Decode(&reply)); err != nil {
		return 0, fmt.Errorf("the Java client has stopped: %w", err)
	}
	if reply.Error != "" {
		return 0, errors.New(reply.Error)
	}
	for i, script := range scripts {
		for k, c := range script {
			answer := reply.Answers[i][k]
			switch c.Op {
			case opACL:
				answer = aclAnswer(answer)
			case opFsck:
				answer = fsckAnswer(answer)
			}
			if err := c.check(answer); err != nil {
				return 0, err
			}
		}
	}
	return reply.Took, nil
}

func (j *java) Close() error {
	return errors.Join(j.requests.Close(), j.process.Wait(), os.RemoveAll(j.dir))
}
