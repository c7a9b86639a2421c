package webhdfs

import (
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// keptFor is how long an access outlasts its last request, unless more than maxKept are open.
	keptFor = 3 * time.Second
	maxKept = 256
)

type caller struct{ user, context string }

// An access is two ways to the RPC port as one caller. Each connects only when it is used.
type access struct {
	files *client.Client
	rpc   *ipc.Client // For what the client does not show.

	caller   caller
	requests int
	expiry   *time.Timer
}

// accesses lets a caller's requests share their connections, since connecting costs more than most calls.
type accesses struct {
	rpc string

	mu   sync.Mutex
	open map[caller]*access
}

func (all *accesses) take(who caller) (*access, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	a := all.open[who]
	if a == nil {
		files, err := client.New(client.Options{NameNodes: []string{all.rpc}, User: who.user, CallerContext: who.context})
		if err != nil {
			return nil, err
		}
		a = &access{files: files, rpc: ipc.NewClient(all.rpc, wire.ClientProtocol, ipc.NewIdentity(who.user, "")), caller: who}
		a.expiry = time.AfterFunc(keptFor, func() {
			all.mu.Lock()
			defer all.mu.Unlock()
			all.closeIfUnused(a)
		})
		all.open[who] = a
	}
	a.requests++
	return a, nil
}

func (all *accesses) give(a *access) {
	all.mu.Lock()
	defer all.mu.Unlock()
	a.requests--
	if a.expiry.Reset(keptFor); len(all.open) > maxKept {
		all.closeIfUnused(a)
	}
}

func (all *accesses) closeIfUnused(a *access) {
	if a.requests == 0 && all.open[a.caller] == a {
		delete(all.open, a.caller)
		a.expiry.Stop()
		_, _ = a.files.Close(), a.rpc.Close()
	}
}
