package testcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// Patience is how long a test waits for anything. It is generous, since only a failure ever waits it out.
const Patience = 3 * time.Minute

// loggedTail is how much of each process's output a failed test shows, in bytes.
const loggedTail = 6000

// Eventually fails the test unless check returns nil within Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	if err := layout.Poll(ctx, check); err != nil {
		t.Fatal(err)
	}
}

// Environ is this process's environment without Hadoop's variables.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "HADOOP_") })
}

// Command prepares a run of the binary that sees none of the user's Hadoop settings, and a default secret of the tests' own.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(Binary(t), args...)
	command.Env = append(Environ(), "HOME="+scratch, "XDG_CONFIG_HOME="+scratch, "AppData="+scratch)
	return command
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

func (r Result) String() string {
	return fmt.Sprintf("status %d\n%s%s", r.Status, r.Stdout, r.Stderr)
}

// Must fails the test unless the command succeeded, and returns its standard output.
func (r Result) Must(t testing.TB) string {
	t.Helper()
	if r.Status != 0 {
		t.Fatal(r)
	}
	return r.Stdout
}

// Run runs any program to its end.
func Run(t testing.TB, command *exec.Cmd) Result {
	t.Helper()
	return Spawn(t, command).Wait()
}

// Process is a running program. It is killed when the test ends, and a failed test shows its last output.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// Spawn starts any program, and collects each output that command does not already send elsewhere.
func Spawn(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p, err := spawn(t, command)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func spawn(t testing.TB, command *exec.Cmd) (*Process, error) {
	p := &Process{t: t, command: command, exited: make(chan struct{})}
	if command.Stdout == nil {
		command.Stdout = &p.stdout
	}
	if command.Stderr == nil {
		command.Stderr = &p.stderr
	}
	command.SysProcAttr = diesWithParent()
	command.WaitDelay = 10 * time.Second // A grandchild may hold the pipes open.
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = command.Wait() // The status is in ProcessState.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if text := p.Stdout() + p.Stderr(); t.Failed() && text != "" {
			t.Logf("%s:\n%s", strings.Join(command.Args[1:], " "), text[max(0, len(text)-loggedTail):])
		}
	})
	return p, nil
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited tells whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s still runs after %v", p.command, Patience)
	}
	return p.result()
}

// WaitLong is Wait for a whole suite of tests, which only the time-out of `go test` bounds.
func (p *Process) WaitLong() Result {
	<-p.exited
	return p.result()
}

func (p *Process) result() Result {
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Status: p.command.ProcessState.ExitCode()}
}

// Line waits for a whole line of standard output that starts with prefix, and returns it.
func (p *Process) Line(prefix string) (found string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		exited := p.Exited()
		for line := range strings.Lines(p.Stdout()) {
			if strings.HasPrefix(line, prefix) && strings.HasSuffix(line, "\n") {
				found = strings.TrimSpace(line)
				return nil
			}
		}
		if exited {
			p.t.Fatalf("it ended before it printed %q: %s", prefix, p.result())
		}
		return fmt.Errorf("no line starts with %q", prefix)
	})
	return found
}

// Kill is kill -9. It returns once the process has ended.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It may have ended by itself.
	<-p.exited
}

// Stop is Ctrl-C. It returns once the process has ended.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.signal(interruptSignal)
	return p.Wait()
}

// Freeze is SIGSTOP. A process works on for a moment after the signal, so on Linux it waits for every thread to stop.
func (p *Process) Freeze() {
	p.t.Helper()
	p.signal(freezeSignal)
	Eventually(p.t, func() error {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.Pid()))
		for _, thread := range threads {
			if stat, err := os.ReadFile(thread); err == nil && !bytes.Contains(stat, []byte(") T ")) {
				return fmt.Errorf("%s has not stopped", thread)
			}
		}
		return nil
	})
}

// Thaw is SIGCONT.
func (p *Process) Thaw() { p.signal(thawSignal) }

func (p *Process) signal(signal os.Signal) {
	if signal == nil {
		p.t.Skip("this system has no signals")
	}
	if err := p.command.Process.Signal(signal); errors.Is(err, os.ErrProcessDone) {
		p.t.Errorf("%s had already ended", p.command)
	} else if err != nil {
		p.t.Error(err)
	}
}

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
