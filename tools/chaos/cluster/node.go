package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/network"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

const (
	// restartPause is how soon a daemon that gave up is started again, as a service manager would.
	restartPause = 500 * time.Millisecond
	// stopPatience is how long a clean stop may take. Faults that hold it up end much sooner.
	stopPatience = 90 * time.Second
)

// Node is a machine and its daemon. Its methods may be called in any order, and at once.
type Node struct {
	Name    string
	Address netip.Addr
	cluster *Cluster

	mu      sync.Mutex
	disk    *disk.Memory
	machine *network.Machine // Nil while the power is off.
	process *process         // Nil while the daemon is meant to be down.
	offset  time.Duration    // Of the wall clock.
	formats bool             // Its next start makes the file system.

	hooks diskHooks
}

// Kind returns the daemon's.
func (n *Node) Kind() layout.Kind { return layout.KindOf(n.Name) }

// DataDir returns the folder where the daemon keeps its data, on its disk.
func (n *Node) DataDir() string { return n.cluster.DataDir(n.Name) }

func (n *Node) confDir() string { return filepath.Join(n.cluster.ConfDir(), n.Name) }

func (n *Node) settings() map[string]string {
	own := n.cluster.Endpoints(n.Name)
	switch n.Kind() {
	case layout.JournalNode:
		return config.LocalJournalNode(own, n.DataDir())
	case layout.NameNode:
		return config.LocalNameNode(own, n.DataDir())
	case layout.DataNode:
		settings := config.LocalDataNode(own, n.DataDir(), "")
		settings["dfs.datanode.hostname"] = n.Address.String()
		return settings
	}
	return nil
}

// Disk returns the machine's present disk.
func (n *Node) Disk() *disk.Memory {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.disk
}

// Start turns the power on and launches the daemon, unless it runs.
func (n *Node) Start() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process == nil {
		n.launch()
	}
}

func (n *Node) launch() {
	var err error
	if n.machine == nil {
		n.machine, err = n.cluster.Network.Boot(n.Address)
	}
	if err == nil {
		n.disk.SetFault(n.hooks.run)
		n.process, err = n.spawn()
	}
	if err != nil {
		n.cluster.fail(fmt.Errorf("start %s: %w", n.Name, err))
		return
	}
	n.formats = false
	go n.supervise(n.process)
}

func (n *Node) supervise(p *process) {
	<-p.ended
	time.Sleep(restartPause)
	n.mu.Lock()
	defer n.mu.Unlock()
	status := p.command.ProcessState.ExitCode()
	switch wanted := n.process == p && !p.stopping; {
	case status == statusPanic, wanted && status != statusNotStarted && (status != statusGaveUp || p.diskErrors == n.hooks.errors.Load()):
		n.cluster.fail(fmt.Errorf("%s ended by itself (%v); see %s", n.Name, p.command.ProcessState, n.logName()))
	case wanted:
		n.launch()
	}
}

// AwaitRunning returns once the daemon has finished starting.
func (n *Node) AwaitRunning(ctx context.Context) error {
	return layout.Poll(ctx, func() error {
		_, err := ask[none](ctx, n, "AwaitStart", none{})
		return err
	})
}

// Running tells whether the daemon has a process.
func (n *Node) Running() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process != nil
}

// Kill is kill -9. The disk keeps what was written, synced or not.
func (n *Node) Kill() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kill()
}

func (n *Node) kill() {
	if p := n.process; p != nil {
		n.process = nil
		p.signal(os.Kill)
		<-p.ended
	}
}

// Stop shuts the daemon down cleanly.
func (n *Node) Stop() {
	n.mu.Lock()
	p := n.process
	if p != nil {
		p.stopping = true
		p.signal(syscall.SIGTERM)
	}
	n.mu.Unlock()
	if p == nil {
		return
	}
	select {
	case <-p.ended:
	case <-time.After(stopPatience):
		p.signal(syscall.SIGQUIT) // Go prints every goroutine's stack.
		n.cluster.fail(fmt.Errorf("%s has not stopped after %v; see %s", n.Name, stopPatience, n.logName()))
		<-p.ended
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process == p {
		n.process = nil
	}
}

// Freeze is SIGSTOP, until thaw is called.
func (n *Node) Freeze() (thaw func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.process
	if p == nil {
		return func() {}
	}
	p.signal(freezeSignal)
	return func() { p.signal(thawSignal) }
}

// LosePower turns machines off in the same instant. Their disks lose some or all of what was not synced, and their peers
// hear nothing more until Start.
func LosePower(nodes ...*Node) {
	for _, n := range nodes {
		n.mu.Lock()
		defer n.mu.Unlock()
	}
	for _, n := range nodes {
		if n.machine != nil {
			n.machine.Unplug()
		}
	}
	for _, n := range nodes {
		n.disk.LosePower()
	}
	for _, n := range nodes {
		n.kill()
		if n.machine != nil {
			n.machine.Close()
		}
		n.machine, n.disk = nil, n.disk.Reboot()
	}
}

// Wipe kills the daemon and gives it an empty disk.
func (n *Node) Wipe(seed uint64) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kill()
	n.disk = disk.NewMemory(seed)
	return os.RemoveAll(n.DataDir()) // The feed's stream is on the real disk.
}

// SetClock puts the machine's wall clock that far ahead of the true time.
func (n *Node) SetClock(offset time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.offset = offset; n.process != nil {
		n.process.control.Go(controlService+".SetClock", offset, new(none), nil) // A frozen daemon answers later.
	}
}
