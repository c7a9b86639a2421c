package config

import (
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/journal/port"
)

// unserved are the settings that ask for security or durability that TuskFS lacks, with the values that ask for nothing.
// Settings that it merely has no use for, such as ZooKeeper's, are ignored.
var unserved = []struct {
	key, lacking string
	harmless     []string
}{
	{"hadoop.security.authentication", "Kerberos", []string{"simple"}},
	{"hadoop.security.authorization", "service-level authorization", []string{"false"}},
	{"hadoop.rpc.protection", "signed or encrypted RPC", []string{"authentication"}},
	{"hadoop.http.authentication.type", "HTTP authentication", []string{"simple"}},
	{"hadoop.security.key.provider.path", "encryption at rest", nil},
	{"dfs.encryption.key.provider.uri", "encryption at rest", nil},
	{"dfs.encrypt.data.transfer", "wire encryption", []string{"false"}},
	{"dfs.data.transfer.protection", "SASL for data transfer", nil},
	{"dfs.namenode.inode.attributes.provider.class", "authorization plug-ins", nil},
	{"dfs.namenode.edits.dir.minimum", "way to make a commit wait for local copies of the edits", []string{"0", "1"}},
}

// CheckServed fails if a setting asks for security or durability that TuskFS lacks. No daemon may start then.
func (c *Config) CheckServed() error {
	r := c.read()
	for _, setting := range unserved {
		value := r.given(setting.key)
		if value != "" && !slices.ContainsFunc(setting.harmless, func(harmless string) bool { return strings.EqualFold(harmless, value) }) {
			r.reject(setting.key, "%q is unsupported, as TuskFS has no %s: remove the setting to run without", value, setting.lacking)
		}
	}
	return r.err()
}

// LogLevel returns the least severity that a daemon logs.
func (c *Config) LogLevel(fallback slog.Level) (slog.Level, error) {
	r := c.read()
	level := parsed(r, "tuskfs.log.level", fallback, func(text string) (level slog.Level, err error) {
		if level.UnmarshalText([]byte(text)) != nil {
			return 0, errors.New("want debug, info, warn or error")
		}
		return level, nil
	})
	return level, r.err()
}

// LogsJSON tells whether a daemon logs lines of JSON, and not of text.
func (c *Config) LogsJSON() (bool, error) {
	r := c.read()
	return r.choice("tuskfs.log.format", "text", "json") == "json", r.err()
}

// FeedWeb returns where the feed serves its figures. By default it does not.
func (c *Config) FeedWeb() (port.Web, error) {
	r := c.read()
	optional := func(key string) string {
		if r.text(key, "") == "" {
			return ""
		}
		return r.address(key, "")
	}
	return r.web(optional("tuskfs.feed.http-address"), optional("tuskfs.feed.https-address")), r.err()
}
