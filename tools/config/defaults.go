package config

import "log/slog"

// defaults returns each setting that is read, with its default as Hadoop would spell it, or "" if it has none.
// It learns them by running every mapping on no settings, so that each default is written once.
func defaults() map[string]string {
	found := map[string]string{"fs.permissions.umask-mode": "022", keyEditsDirs: "", keyRPCAddress: "", "hadoop.tmp.dir": ""}
	c := &Config{observe: func(key, fallback string) {
		if _, seen := found[key]; !seen {
			found[key] = fallback
		}
	}}
	// The servers go first, since a client's default is often "ask the server".
	_, _ = c.NameNode()
	_, _ = c.DataNode()
	_, _ = c.JournalNode()
	_, _ = c.currentUsers()
	_, _ = c.ImportFolders()
	_, _, _ = c.MissedCheckpoints()
	_, _ = c.Client("")
	_, _ = c.Shell()
	c.read().clientTLS()
	_, _ = c.LogLevel(slog.LevelInfo)
	_, _ = c.LogsJSON()
	_, _ = c.FeedWeb()
	// Some are read only when another asks for them.
	_, _ = c.With(map[string]string{"dfs.image.compress": "true"}).Checkpoint()
	c.With(map[string]string{"dfs.datanode.fsdataset.volume.choosing.policy": "AvailableSpaceVolumeChoosingPolicy"}).read().balance()
	for _, setting := range unserved {
		found[setting.key] = ""
	}
	return found
}

// GetOrDefault is Get, but for a setting that was not given it returns the default, if there is one.
func (c *Config) GetOrDefault(key string) (value string, found bool, err error) {
	if _, given := c.raw(key); !given {
		if fallback := defaults()[canonical(key)]; fallback != "" {
			c = c.With(map[string]string{key: fallback})
		}
	}
	return c.Get(key)
}
