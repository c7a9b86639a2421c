package datanode

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/journal/tracing"
)

// The defaults of Options, which are Apache's.
const (
	DefaultBlockSize    = 128 << 20
	DefaultMaxTransfers = 4096
	DefaultTimeout      = time.Minute
	DefaultWriteTimeout = 8 * time.Minute
	DefaultKeepAlive    = 4 * time.Second
	DefaultSlowIO       = 300 * time.Millisecond
	DefaultScanPeriod   = 21 * 24 * time.Hour
	DefaultScanRate     = 1 << 20

	defaultTimeoutStep = 5 * time.Second
	defaultAddress     = "127.0.0.1:0"
)

// Options configure a DataNode. Volumes, Bus, Journal, Credentials and Secret are required. Other zero values mean the
// default.
type Options struct {
	Disk   disk.Disk
	Clock  clock.Clock
	Log    *slog.Logger
	Tracer tracing.Tracer

	// Bus lists the bus servers as host:port, and Journal names the file system's log.
	Bus         []string
	Journal     string
	Credentials bus.Credentials
	Heartbeat   time.Duration
	// Secret is the one with which the NameNodes sign block access tokens.
	Secret []byte

	// Where it listens for block data, Hadoop RPC and HTTP. The default is a free port on loopback.
	Address, IPCAddress string
	Web                 port.Web
	Guard               port.Guard
	// Advertise is where others reach it, as far as that differs from where it listens.
	Advertise Advertise
	// UseHostname reaches other DataNodes by name, not by IP address.
	UseHostname bool
	// Rack overrides the NameNode's topology.
	Rack string

	// These are described at store.Options.
	Volumes           []string
	FailuresTolerated int
	Reserved          int64
	Balance           *store.Balance
	BlockSize         int64
	SkipSyncOnClose   bool
	CacheWrites       bool

	// MaxTransfers is how many reads, writes and copies it serves at once. Further ones are refused.
	MaxTransfers int
	// These are described at pipeline.Options.
	Timeout, TimeoutStep, WriteTimeout, SlowIO time.Duration
	// KeepAlive is how long a connection may wait between operations.
	KeepAlive time.Duration

	// ScanPeriod is how often every replica is verified, at ScanRate bytes a second for each volume. Negative is never.
	ScanPeriod time.Duration
	ScanRate   int64
}

// Advertise holds a DataNode's public address. What is left zero is taken from its listeners.
type Advertise struct {
	IP, Hostname                               string
	TransferPort, IPCPort, HTTPPort, HTTPSPort uint16
}

func (o Options) withDefaults() Options {
	o.Disk = cmp.Or[disk.Disk](o.Disk, disk.OS{})
	o.Clock = cmp.Or[clock.Clock](o.Clock, clock.Real{})
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Address = cmp.Or(o.Address, defaultAddress)
	o.IPCAddress = cmp.Or(o.IPCAddress, defaultAddress)
	o.Web, o.Guard.Log = cmp.Or(o.Web, port.Web{HTTP: defaultAddress}), o.Log
	o.BlockSize = cmp.Or(o.BlockSize, DefaultBlockSize)
	o.MaxTransfers = cmp.Or(o.MaxTransfers, DefaultMaxTransfers)
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.TimeoutStep = cmp.Or(o.TimeoutStep, defaultTimeoutStep)
	o.WriteTimeout = cmp.Or(o.WriteTimeout, DefaultWriteTimeout)
	o.SlowIO = cmp.Or(o.SlowIO, DefaultSlowIO)
	o.KeepAlive = cmp.Or(o.KeepAlive, DefaultKeepAlive)
	o.ScanPeriod = cmp.Or(o.ScanPeriod, DefaultScanPeriod)
	o.ScanRate = cmp.Or(o.ScanRate, DefaultScanRate)
	return o
}
