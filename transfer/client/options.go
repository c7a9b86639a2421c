package client

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/user"
	"time"
)

// ReplacePolicy says when a writer replaces a DataNode that its pipeline lost.
type ReplacePolicy int

const (
	// ReplaceDefault replaces at replication 3 or more, once half of the nodes are gone, or the file was flushed or appended to.
	ReplaceDefault ReplacePolicy = iota
	// ReplaceNever goes on with the nodes that are left.
	ReplaceNever
	// ReplaceAlways replaces every lost node.
	ReplaceAlways
)

// ChecksumType names the checksum that guards each chunk of a file.
type ChecksumType string

// The checksum types, by Hadoop's names.
const (
	CRC32C     ChecksumType = "CRC32C"
	CRC32      ChecksumType = "CRC32"
	NoChecksum ChecksumType = "NULL"
)

// Options sets up a Client. Only NameNodes is required.
type Options struct {
	// NameNodes holds the host:port of each NameNode of one cluster.
	NameNodes []string
	// User is who makes the calls: by default $HADOOP_USER_NAME, else the user of this process.
	User string
	// RealUser, if set, is the proxy user that acts on behalf of User.
	RealUser string
	// CallerContext is a label that the NameNode records with each change.
	CallerContext string
	// Umask is taken off the permissions of new files and folders. Nil means 022.
	Umask *Perm

	// ObserverReads sends reads to an observer, if there is one. They see this client's own writes, and those of
	// others as of the last Msync.
	ObserverReads bool
	// MsyncPeriod, if positive, bounds how far observer reads may lag behind the writes of others.
	MsyncPeriod time.Duration
	// RetryFor is how long a call keeps looking for an active NameNode. The default is one minute.
	RetryFor time.Duration
	// CallTimeout bounds the wait for one answer of a NameNode. The default is two minutes.
	CallTimeout time.Duration

	// The settings of new files. Zero means the NameNode's default.
	BlockSize        int64
	Replication      int
	Checksum         ChecksumType
	BytesPerChecksum int
	PacketSize       int

	// Window is how many packets a writer may have unacknowledged. The default is 80.
	Window int
	// Replace says when a lost DataNode is replaced. Without BestEffort, a write fails if that cannot be done.
	Replace    ReplacePolicy
	BestEffort bool
	// SocketTimeout is how long a DataNode may stay silent. The default is one minute.
	SocketTimeout time.Duration
	// UseDataNodeHostname dials DataNodes by their host names and not by their addresses.
	UseDataNodeHostname bool
	// Local is set only by a client inside a DataNode, which reads that one's replicas first, and with no connection.
	Local LocalNode
	// LeaseRenewal is the time between renewals of the lease on open files. The default is 20 seconds.
	LeaseRenewal time.Duration

	// Log gets a warning for each DataNode that fails. Nil discards them.
	Log *slog.Logger
}

// MaxWindow is the largest Options.Window.
const MaxWindow = 1 << 16

func (o Options) withDefaults() (Options, error) {
	if len(o.NameNodes) == 0 {
		return o, errors.New("no NameNode address is given")
	}
	for _, address := range o.NameNodes {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return o, fmt.Errorf("a NameNode's address must be host:port: %w", err)
		}
	}
	if o.Window < 0 || o.Window > MaxWindow {
		return o, fmt.Errorf("a window of %d packets is not between 1 and %d", o.Window, MaxWindow)
	}
	if min(o.RetryFor, o.CallTimeout, o.SocketTimeout, o.LeaseRenewal) < 0 {
		return o, errors.New("a time-out or the lease renewal period is negative")
	}
	if o.User = cmp.Or(o.User, os.Getenv("HADOOP_USER_NAME")); o.User == "" {
		current, err := user.Current()
		if err != nil {
			return o, fmt.Errorf("cannot tell the user's name; set HADOOP_USER_NAME: %w", err)
		}
		o.User = current.Username
	}
	o.Umask = cmp.Or(o.Umask, new(Perm(0o022)))
	o.RetryFor = cmp.Or(o.RetryFor, time.Minute)
	o.CallTimeout = cmp.Or(o.CallTimeout, 2*time.Minute)
	o.Window = cmp.Or(o.Window, 80)
	o.SocketTimeout = cmp.Or(o.SocketTimeout, time.Minute)
	o.LeaseRenewal = cmp.Or(o.LeaseRenewal, 20*time.Second)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return o, nil
}

// heartbeatPeriod stays short even under a long time-out, since the DataNodes' own may be shorter.
func (o *Options) heartbeatPeriod() time.Duration {
	return max(min(o.SocketTimeout/2, 10*time.Second), time.Millisecond)
}
