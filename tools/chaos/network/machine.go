package network

import (
	"errors"
	"net/netip"
	"os"
	"runtime"
	"sync"
)

// ErrUnavailable means that this system, or this user, cannot make network namespaces.
var ErrUnavailable = errors.New("the campaign needs Linux, /dev/net/tun and the right to make user and network namespaces")

// Machine is a network namespace with one address. It outlives its processes, so that it refuses connections to a dead one.
type Machine struct {
	port  *os.File
	tasks chan func()
	// Close ends the namespace, and kills the processes that were started in it.
	Close func()
}

// Boot makes a machine that knows nothing of the connections of an earlier one at the address.
func (n *Network) Boot(address netip.Addr) (*Machine, error) {
	m := &Machine{tasks: make(chan func())}
	m.Close = sync.OnceFunc(func() { m.Unplug(); close(m.tasks) })
	go func() {
		runtime.LockOSThread() // For good: the thread has another namespace than the rest, and ends with the goroutine.
		for task := range m.tasks {
			task()
		}
	}()
	err := m.Do(func() (err error) {
		if err = leaveNamespace(); err == nil {
			m.port, err = openPort(address)
		}
		return err
	})
	if err != nil {
		close(m.tasks)
		return nil, errors.Join(ErrUnavailable, err)
	}
	n.plug(address, m.port)
	return m, nil
}

// Join puts this process on the network. It must be one that Isolate started.
func (n *Network) Join(address netip.Addr) error {
	if !Isolated() {
		return errors.New("only a process in a namespace of its own may join the network")
	}
	port, err := openPort(address)
	if err != nil {
		return errors.Join(ErrUnavailable, err)
	}
	n.plug(address, port)
	return nil
}

// Do runs task on the machine: the sockets and processes that it makes belong there.
func (m *Machine) Do(task func() error) error {
	result := make(chan error)
	m.tasks <- func() { result <- task() }
	return <-result
}

// Unplug silences the machine for good. Its peers are told nothing.
func (m *Machine) Unplug() { _ = m.port.Close() }
