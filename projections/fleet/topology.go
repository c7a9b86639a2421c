package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/blocks/placement"
)

// DefaultRack holds the DataNodes whose rack nothing tells.
const DefaultRack = "/default-rack"

const (
	scriptTimeout = 30 * time.Second
	// maxKnownHosts bounds the script's remembered answers, and maxAskedHosts the hosts waiting for one.
	maxKnownHosts = 1 << 16
	maxAskedHosts = 4096
)

// Topology says which rack each host is on. With neither source, all are on one.
type Topology struct {
	// Script is run with IP addresses as arguments, and prints a rack for each.
	Script          string
	ScriptArguments int // The most for one run.
	// Table is a file with a host and its rack on each line. It is used if there is no script.
	Table string
}

// racks resolves hosts to racks. It never makes a caller wait for the script.
type racks struct {
	Topology
	log   *slog.Logger
	asked chan string

	mu    sync.Mutex
	known map[string]string // Empty while the script is being asked.
}

func newRacks(t Topology, log *slog.Logger) *racks {
	return &racks{Topology: t, log: log, asked: make(chan string, maxAskedHosts)}
}

// reload reads the table again, or forgets the script's answers.
func (r *racks) reload() error {
	known := map[string]string{}
	var err error
	if r.Script != "" {
		_, err = exec.LookPath(r.Script)
	} else {
		err = eachLine(r.Table, func(words []string) error {
			if len(words) != 2 {
				return fmt.Errorf("want a host and a rack, not %d words", len(words))
			}
			known[strings.ToLower(words[0])] = cleanRack(words[1])
			return nil
		})
	}
	if err != nil {
		return fmt.Errorf("rack topology: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known = known
	return nil
}

func cleanRack(rack string) string { return path.Clean("/" + rack) }

// lookup returns a host's rack, or "" until the script has answered.
func (r *racks) lookup(ip, hostname string) string {
	if r.Script == "" && r.Table == "" {
		return DefaultRack
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if rack, ok := r.known[ip]; ok {
		return rack
	}
	if rack, ok := r.known[strings.ToLower(hostname)]; ok {
		return rack
	}
	// Only an IP address is passed on, so no text of a client's becomes an option of the script.
	if r.Script == "" || net.ParseIP(ip) == nil {
		return DefaultRack
	}
	if len(r.known) >= maxKnownHosts {
		clear(r.known)
	}
	if offer(r.asked, ip) {
		r.known[ip] = ""
	}
	return ""
}

func (r *racks) run(ctx context.Context, answered func()) {
	work(ctx, r.asked, func(ctx context.Context, ip string) {
		batch := []string{ip}
		for len(batch) < r.ScriptArguments && len(r.asked) > 0 {
			batch = append(batch, <-r.asked)
		}
		answers, err := r.runScript(ctx, batch)
		if err != nil && ctx.Err() == nil {
			r.log.Error("the topology script failed: these hosts are on "+DefaultRack+" until the nodes are refreshed", "hosts", batch, "error", err)
		}
		r.mu.Lock()
		for i, ip := range batch {
			if r.known[ip] = DefaultRack; err == nil {
				r.known[ip] = cleanRack(answers[i])
			}
		}
		r.mu.Unlock()
		answered()
	})
}

func (r *racks) runScript(ctx context.Context, hosts []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	script := exec.CommandContext(ctx, r.Script, hosts...)
	script.WaitDelay = time.Second
	output, err := script.Output()
	answers := strings.Fields(string(output))
	if err == nil && len(answers) != len(hosts) {
		err = fmt.Errorf("it printed %d racks for %d hosts", len(answers), len(hosts))
	}
	return answers, err
}

// place sets a member's rack, if that is known by now.
func (f *Fleet) place(m *member) {
	if m.status.Rack != "" {
		m.rack = cleanRack(m.status.Rack)
	} else if rack := f.racks.lookup(m.status.Address.IP, m.status.Address.Hostname); rack != "" {
		m.rack = rack
	}
}

func (f *Fleet) placeNewcomers() {
	defer f.options.OnChange()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.slots[1:] {
		if m.rack == "" {
			f.place(m)
			f.describe(m)
		}
	}
}

// site locates a client by its IP address or host name.
func (f *Fleet) site(host string) placement.Site {
	if host == "" {
		return placement.Site{}
	}
	if m := f.byName[host]; m != nil {
		return f.cluster.Node(m.slot).Site
	}
	return placement.Site{Host: host, Rack: f.racks.lookup(host, host)}
}
