package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace/image"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
)

const (
	keyNameDirs         = "dfs.namenode.name.dir"
	defaultNameDir      = "${hadoop.tmp.dir}/dfs/name"
	keySegmentsRetained = "dfs.namenode.max.extra.edits.segments.retained"
	keyEditsRetained    = "dfs.namenode.num.extra.edits.retained"
	keyImagesRetained   = "dfs.namenode.num.checkpoints.retained"
)

// Checkpoint returns a NameNode's storage options. The settings must come from ForNameNode.
func (c *Config) Checkpoint() (checkpoint.Options, error) {
	r, o := c.read(), checkpoint.Defaults()
	o.NameDirs = r.folders(keyNameDirs, defaultNameDir)
	o.EditDirs = r.editDirs()
	o.RestoreFailed = r.boolean("dfs.namenode.name.dir.restore", false)
	o.ReservedBytes = r.size("dfs.namenode.resource.du.reserved", o.ReservedBytes, 0)
	o.SpaceCheckPeriod = r.period("dfs.namenode.resource.check.interval", o.SpaceCheckPeriod, time.Millisecond)

	self, peers := r.self()
	o.Self, o.Client = self.HTTP, r.httpClient()
	for _, peer := range peers {
		o.Peers = append(o.Peers, peer.HTTP)
	}
	o.Bandwidth = r.size("dfs.image.transfer.bandwidthPerSec", o.Bandwidth, 0)
	o.SeedingBandwidth = r.size("dfs.image.transfer-bootstrap-standby.bandwidthPerSec", o.SeedingBandwidth, 0)
	o.TransferTimeout = r.transferTimeout()

	if r.boolean("dfs.image.compress", false) {
		o.Compression = parsed(r, "dfs.image.compression.codec", image.Zstd, parseCodec)
	}
	o.Schedule = r.schedule()
	o.Retention = checkpoint.Retention{
		Images:        r.integer(keyImagesRetained, o.Retention.Images, 1),
		ExtraEdits:    uint64(r.integer(keyEditsRetained, int(o.Retention.ExtraEdits), 0)),
		ExtraSegments: r.integer(keySegmentsRetained, o.Retention.ExtraSegments, 0),
		CursorBytes:   r.size("tuskfs.namenode.cursor.retained.bytes", o.Retention.CursorBytes, 0),
	}
	o.History = r.history()

	o.JournalURI, _ = r.journalURI()
	o.Journal = r.journal()
	return o, r.err()
}

func (r *reader) editDirs() []string {
	return r.folders(keyEditsDirs, r.text(keyNameDirs, defaultNameDir))
}

// InnerJournal returns the folder and the log's name of the one-member journal that a lone NameNode runs inside, and
// whether this NameNode does. If it no longer does, the folder may still hold its former log.
func (c *Config) InnerJournal() (dir, name string, inUse bool, err error) {
	r := c.read()
	if dirs := slices.Concat(r.editDirs(), r.folders(keyNameDirs, defaultNameDir)); len(dirs) > 0 {
		dir = filepath.Join(dirs[0], "journal")
	}
	_, inUse = r.journalURI()
	return dir, innerLog, inUse, r.err()
}

// Format returns the root folder's owner and group: the superuser's.
func (c *Config) Format() (checkpoint.FormatOptions, error) {
	r := c.read()
	o := checkpoint.FormatOptions{Owner: os.Getenv("HADOOP_USER_NAME"), Group: r.text("dfs.permissions.superusergroup", "supergroup")}
	if o.Owner == "" {
		o.Owner = r.text("user.name", "${user.name}")
	}
	return o, r.err()
}

// ImportFolders returns where `-importCheckpoint` looks for an image.
func (c *Config) ImportFolders() ([]string, error) {
	r := c.read()
	return r.folders("dfs.namenode.checkpoint.dir", "${hadoop.tmp.dir}/dfs/namesecondary"), r.err()
}

// history keeps nothing by default where the operator has said, in Hadoop's terms, how much is to be retained.
func (r *reader) history() checkpoint.History {
	h := checkpoint.Defaults().History
	if r.given(keyImagesRetained)+r.given(keyEditsRetained)+r.given(keySegmentsRetained) != "" {
		h.Window = 0
	}
	h.Window = r.duration("tuskfs.history.window", h.Window, time.Second)
	h.MaxBytes = r.size("tuskfs.history.max.bytes", h.MaxBytes, 0)
	return h
}

func (r *reader) schedule() checkpoint.Schedule {
	s := checkpoint.Defaults().Schedule
	s.Txns = uint64(r.integer("dfs.namenode.checkpoint.txns", int(s.Txns), 1))
	s.Period = r.period("dfs.namenode.checkpoint.period", s.Period, time.Second)
	s.CheckPeriod = min(s.Period, r.period("dfs.namenode.checkpoint.check.period", s.CheckPeriod, time.Second))
	s.RollPeriod = r.duration("dfs.ha.log-roll.period", s.RollPeriod, time.Second)
	s.AutoRollTxns = uint64(max(1, float64(s.Txns)*r.float("dfs.namenode.edit.log.autoroll.multiplier.threshold", 0.5)))
	s.AutoRollCheckPeriod = r.period("dfs.namenode.edit.log.autoroll.check.interval.ms", s.AutoRollCheckPeriod, time.Millisecond)
	return s
}

func (r *reader) transferTimeout() time.Duration {
	return r.period("dfs.image.transfer.timeout", checkpoint.Defaults().TransferTimeout, time.Millisecond)
}

func parseCodec(name string) (image.Compression, error) {
	switch strings.TrimPrefix(name, "org.apache.hadoop.io.compress.") {
	case "zstd", "ZStandardCodec":
		return image.Zstd, nil
	case "gzip", "GzipCodec", "DefaultCodec", "DeflateCodec":
		return image.Gzip, nil
	}
	return image.None, errors.New("want zstd or gzip, or Hadoop's class for one of them")
}

// ImageSource returns how a client, which needs no secret, downloads a NameNode's image.
func (c *Config) ImageSource() (checkpoint.NameNodes, error) {
	r := c.read()
	return r.imageSource(), r.err()
}

func (r *reader) imageSource() checkpoint.NameNodes {
	return checkpoint.NameNodes{Client: r.httpClient(), Timeout: r.transferTimeout()}
}

// MissedCheckpoints returns how far behind the last checkpoint must be for `-saveNamespace -beforeShutdown` to take one.
func (c *Config) MissedCheckpoints() (window time.Duration, gap uint64, err error) {
	r := c.read()
	s, missed := r.schedule(), r.integer("dfs.namenode.missing.checkpoint.periods.before.shutdown", 3, 0)
	return s.Period * time.Duration(missed), s.Txns * uint64(missed), r.err()
}

// AutomaticFailover tells whether a nameservice's NameNodes elect the active.
func (c *Config) AutomaticFailover(nameservice string) (bool, error) {
	r := c.scoped(nameservice, "").read()
	return r.boolean("dfs.ha.automatic-failover.enabled", false), r.err()
}

// JournalMembers returns the addresses of the file system's JournalNodes.
func (c *Config) JournalMembers() ([]string, error) {
	r := c.read()
	text, _ := r.journalURI()
	uri, err := journal.ParseURI(text)
	return uri.Members, cmp.Or(r.err(), err)
}
