package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tuskfs/tuskfs/tools/chaos/remotedisk"
)

// process is one run of a daemon.
type process struct {
	command *exec.Cmd
	control *rpc.Client
	// ended is closed once it has exited and its files are closed.
	ended      chan struct{}
	diskErrors int64 // The machine's count before it began. A daemon that has met one may give up.
	stopping   bool
}

func (p *process) signal(signal os.Signal) { _ = p.command.Process.Signal(signal) } // It may have ended.

func (n *Node) logName() string { return filepath.Join(n.cluster.dir, n.Name+".log") }

func (n *Node) spawn() (*process, error) {
	program, programErr := os.Executable()
	order, orderErr := json.Marshal(order{
		Name: n.Name, ConfDir: n.confDir(), DataDir: n.DataDir(), Address: n.cluster.Endpoints(n.Name).RPC, Formats: n.formats, ClockOffset: n.offset,
	})
	log, err := os.OpenFile(n.logName(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	disk, diskEnd, diskErr := newPipes()
	defer diskEnd.Close()
	control, controlEnd, controlErr := newPipes()
	defer controlEnd.Close()

	diskErrors := n.hooks.errors.Load()
	command := exec.Command(program, n.Name) // The name only tells them apart in ps.
	command.Env = append(os.Environ(), orderVariable+"="+string(order))
	command.Stdout, command.Stderr = log, log
	command.ExtraFiles = []*os.File{diskEnd.in, diskEnd.out, controlEnd.in, controlEnd.out}
	command.SysProcAttr = diesWithMachine()
	err = errors.Join(programErr, orderErr, diskErr, controlErr)
	if err == nil {
		err = n.machine.Do(command.Start)
	}
	if err != nil {
		return nil, errors.Join(err, disk.Close(), control.Close())
	}
	p := &process{command: command, control: rpc.NewClient(control), ended: make(chan struct{}), diskErrors: diskErrors}
	memory := n.disk
	go func() {
		remotedisk.Serve(memory, disk)
		_ = command.Wait() // The status is in ProcessState.
		_ = p.control.Close()
		close(p.ended)
	}()
	return p, nil
}

// ask calls a method of control in the node's process. No fault of the network holds it up.
func ask[Reply any](ctx context.Context, n *Node, method string, argument any) (zero Reply, err error) {
	n.mu.Lock()
	p := n.process
	n.mu.Unlock()
	if p == nil {
		return zero, fmt.Errorf("%s is down", n.Name)
	}
	reply := new(Reply)
	select {
	case call := <-p.control.Go(controlService+"."+method, argument, reply, nil).Done:
		if call.Error != nil {
			return zero, fmt.Errorf("%s: %w", n.Name, call.Error)
		}
		return *reply, nil
	case <-ctx.Done():
		return zero, fmt.Errorf("%s has not answered %s: %w", n.Name, method, context.Cause(ctx))
	}
}

// pipes is one end of a connection between two processes.
type pipes struct{ in, out *os.File }

func newPipes() (near, far pipes, err error) {
	var otherErr error
	near.in, far.out, err = os.Pipe()
	far.in, near.out, otherErr = os.Pipe()
	return near, far, errors.Join(err, otherErr)
}

func inheritedPipes(first uintptr) pipes {
	return pipes{os.NewFile(first, "from the campaign"), os.NewFile(first+1, "to the campaign")}
}

func (p pipes) Read(data []byte) (int, error)  { return p.in.Read(data) }
func (p pipes) Write(data []byte) (int, error) { return p.out.Write(data) }
func (p pipes) Close() error                   { return errors.Join(p.in.Close(), p.out.Close()) }
