package config

import (
	"errors"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/node"
)

const keyJournalDir = "dfs.journalnode.edits.dir"

// Journal returns the options of a journal's client, but for its application, identity and holder.
func (c *Config) Journal() (journal.Options, error) {
	r := c.read()
	return r.journal(), r.err()
}

func (r *reader) journal() journal.Options {
	timeout := func(name string, fallback time.Duration) time.Duration {
		return r.period("dfs.qjournal."+name+".timeout.ms", fallback, time.Millisecond)
	}
	t := journal.Timeouts{}.WithDefaults()
	return journal.Options{
		Secret:       r.secret(),
		TLS:          r.busTLS(),
		Lease:        r.period("tuskfs.journal.lease", journal.DefaultLease, time.Millisecond),
		SegmentBytes: r.size("tuskfs.journal.segment.bytes", journal.DefaultSegmentBytes, 1),
		Timeouts: journal.Timeouts{
			Write:           timeout("write-txns", t.Write),
			StartSegment:    timeout("start-segment", t.StartSegment),
			FinalizeSegment: timeout("finalize-segment", t.FinalizeSegment),
			NewEpoch:        min(timeout("new-epoch", t.NewEpoch), timeout("prepare-recovery", t.NewEpoch)), // One round does both.
			AcceptRecovery:  timeout("accept-recovery", t.AcceptRecovery),
			Request:         timeout("get-journal-state", t.Request),
			Read:            timeout("select-input-streams", t.Read),
		},
	}
}

// JournalNode returns a JournalNode's options.
func (c *Config) JournalNode() (node.Options, error) {
	r := c.read()
	o := node.Options{
		Address: r.bound("dfs.journalnode.rpc-bind-host", r.address("dfs.journalnode.rpc-address", defaultJournalAddress)),
		Web: r.web(
			r.bound("dfs.journalnode.http-bind-host", r.address("dfs.journalnode.http-address", "127.0.0.1:8480")),
			r.bound("dfs.journalnode.https-bind-host", r.address("dfs.journalnode.https-address", "127.0.0.1:8481"))),
		Guard:        r.guard(),
		TLS:          r.busTLS(),
		Secret:       r.secret(),
		DisableSync:  !r.boolean("dfs.journalnode.enable.sync", true),
		SyncInterval: r.period("dfs.journalnode.sync.interval", node.DefaultSyncInterval, time.Millisecond),
	}
	if dirs := r.folders(keyJournalDir, "${hadoop.tmp.dir}/dfs/journalnode"); len(dirs) == 1 {
		o.Dir = dirs[0]
	} else {
		r.reject(keyJournalDir, "want one folder")
	}
	return o, r.err()
}

// InnerJournalNode returns the options of the one-member journal that a lone NameNode runs inside, and whether this one
// does. The settings must come from ForNameNode.
func (c *Config) InnerJournalNode() (o node.Options, inUse bool, err error) {
	dir, _, inUse, err := c.InnerJournal()
	if err != nil || !inUse {
		return o, false, err
	}
	r := c.read()
	members, err := c.JournalMembers()
	if err == nil {
		o = node.Options{Dir: dir, Address: r.bound("dfs.journalnode.rpc-bind-host", members[0]), Secret: r.secret(), Guard: r.guard(), TLS: r.busTLS()}
	}
	return o, true, errors.Join(err, r.err())
}
