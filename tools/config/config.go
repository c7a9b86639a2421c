// Package config reads Hadoop's settings and turns them into the option structs of the other packages.
// It is the only package that knows Hadoop's key names.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// The files of a configuration folder, in the order that they are read.
const (
	coreSite = "core-site.xml"
	hdfsSite = "hdfs-site.xml"
)

// renamed maps the keys that Hadoop has deprecated, and still honours, to today's.
var renamed = map[string]string{
	"fs.default.name":            "fs.defaultFS",
	"dfs.block.size":             "dfs.blocksize",
	"dfs.data.dir":               "dfs.datanode.data.dir",
	"dfs.datanode.max.xcievers":  "dfs.datanode.max.transfer.threads",
	"dfs.http.address":           "dfs.namenode.http-address",
	"dfs.https.address":          "dfs.namenode.https-address",
	"dfs.name.dir":               "dfs.namenode.name.dir",
	"dfs.name.dir.restore":       "dfs.namenode.name.dir.restore",
	"dfs.name.edits.dir":         "dfs.namenode.edits.dir",
	"dfs.permissions":            "dfs.permissions.enabled",
	"dfs.permissions.supergroup": "dfs.permissions.superusergroup",
	"dfs.replication.min":        "dfs.namenode.replication.min",
	"dfs.safemode.extension":     "dfs.namenode.safemode.extension",
	"dfs.safemode.threshold.pct": "dfs.namenode.safemode.threshold-pct",
	"dfs.socket.timeout":         "dfs.client.socket-timeout",
	"dfs.write.packet.size":      "dfs.client-write-packet-size",
	"dfs.access.time.precision":  "dfs.namenode.accesstime.precision",
	"fs.checkpoint.period":       "dfs.namenode.checkpoint.period",
	"heartbeat.recheck.interval": "dfs.namenode.heartbeat.recheck-interval",
	"io.bytes.per.checksum":      "dfs.bytes-per-checksum",
	"topology.script.file.name":  "net.topology.script.file.name",
}

func canonical(key string) string {
	if current, ok := renamed[key]; ok {
		return current
	}
	return key
}

// Config is a set of settings. It never changes: With and the For methods return new ones.
type Config struct {
	values   map[string]string
	suffixes []string // Tried on every key before the bare key, such as ".prod.nn1" and ".prod".

	sources *Sources          // Nil unless Load read the values.
	laid    map[string]string // What With has laid over them.

	observe func(key, fallback string) // Set by defaults, to learn of each setting that is read.
}

// New returns the given settings, and reads no file.
func New(settings map[string]string) *Config {
	return new(Config).With(settings)
}

// Sources says where settings come from. Each field overrides those before it.
type Sources struct {
	Dir       string            // Holds the two site files. If empty: $HADOOP_CONF_DIR, else $HADOOP_HOME/etc/hadoop.
	Files     []string          // From -conf.
	FS        string            // From -fs.
	Overrides map[string]string // From -D; these win even over a final property.
}

// Load reads the settings as Hadoop's commands do.
func Load(from Sources) (*Config, error) {
	files, err := siteFiles(from.Dir)
	if err != nil {
		return nil, err
	}
	loaded := loader{values: map[string]string{}, final: map[string]bool{}}
	for _, file := range append(files, from.Files...) {
		if err := loaded.file(file, 0); err != nil {
			return nil, err
		}
	}
	if from.FS != "" {
		loaded.values[keyDefaultFS] = from.FS
	}
	return (&Config{values: loaded.values, sources: &from}).With(from.Overrides), nil
}

// reload returns the settings as their files have them now.
func (c *Config) reload() (*Config, error) {
	if c.sources == nil {
		return c, nil
	}
	fresh, err := Load(*c.sources)
	if err != nil {
		return nil, err
	}
	fresh.suffixes = c.suffixes
	return fresh.With(c.laid), nil
}

func siteFiles(dir string) ([]string, error) {
	if dir == "" {
		dir = os.Getenv("HADOOP_CONF_DIR")
	}
	if dir != "" {
		if _, err := os.ReadDir(dir); err != nil {
			return nil, fmt.Errorf("configuration folder: %w", err)
		}
	} else if home := os.Getenv("HADOOP_HOME"); home != "" {
		dir = filepath.Join(home, "etc", "hadoop")
	} else {
		return nil, nil
	}
	var files []string
	for _, name := range []string{coreSite, hdfsSite} {
		file := filepath.Join(dir, name)
		if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			files = append(files, file)
		}
	}
	return files, nil
}

// With returns c with the given settings laid over it.
func (c *Config) With(settings map[string]string) *Config {
	next := *c
	next.values, next.laid = overlaid(c.values, settings), overlaid(c.laid, settings)
	return &next
}

func overlaid(below, above map[string]string) map[string]string {
	values := make(map[string]string, len(below)+len(above))
	maps.Copy(values, below)
	for key, value := range above {
		values[canonical(key)] = value
	}
	return values
}

// Get returns the value that was given for key, with its variables expanded.
func (c *Config) Get(key string) (value string, found bool, err error) {
	value, found = c.raw(key)
	if value, err = c.expand(value); err != nil {
		return "", found, fmt.Errorf("setting %s: %w", key, err)
	}
	return value, found, nil
}

func (c *Config) raw(key string) (string, bool) {
	key = canonical(key)
	for _, suffix := range c.suffixes {
		if value, ok := c.values[key+suffix]; ok {
			return value, true
		}
	}
	value, ok := c.values[key]
	return value, ok
}
