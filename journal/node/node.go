// Package node is the JournalNode.
package node

import (
	"errors"
	"log/slog"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
)

// Options configure a JournalNode. Dir, Address and Secret are required.
type Options struct {
	// Dir holds a folder for each log. It is created if missing, and locked.
	Dir string
	// Address is the host:port of the bus. Port 0 picks a free one.
	Address string
	// HTTPAddress serves status and finalized segments. Empty means no HTTP.
	HTTPAddress string
	// Secret is shared by all members and their clients.
	Secret []byte
	// DisableSync stops the copying of missing and damaged segments from peers.
	DisableSync bool
	// SyncInterval is the time between looks at the peers while nothing is known to be missing.
	SyncInterval time.Duration
	Disk         disk.Disk    // Nil is the real one.
	Clock        clock.Clock  // Nil is the real one.
	Logger       *slog.Logger // Nil is silent.
}

// DefaultSyncInterval is the default of [Options.SyncInterval].
const DefaultSyncInterval = 5 * time.Second

type Node struct{}

func Start(o Options) (*Node, error) { return nil, errors.ErrUnsupported }
func (n *Node) Addr() string         { return "" }
func (n *Node) HTTPAddr() string     { return "" }
func (n *Node) Close() error         { return nil }
