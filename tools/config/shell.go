package config

import "time"

// ShellSettings are what `tuskfs dfs` reads besides the client's.
type ShellSettings struct {
	HomePrefix        string        // Holds the users' home folders.
	TrashInterval     time.Duration // Zero turns the trash off, unless the NameNode turns it on.
	SafeDeleteLimit   int64         // -rm -safely asks before it deletes more files than this.
	CompositeChecksum bool
}

// Shell returns the shell's settings.
func (c *Config) Shell() (ShellSettings, error) {
	r := c.read()
	settings := ShellSettings{
		HomePrefix:        r.text("dfs.user.home.dir.prefix", "/user"),
		TrashInterval:     time.Duration(r.float("fs.trash.interval", 0) * float64(time.Minute)),
		SafeDeleteLimit:   int64(r.integer("hadoop.shell.safely.delete.limit.num.files", 100, 0)),
		CompositeChecksum: r.choice("dfs.checksum.combine.mode", "MD5MD5CRC", "COMPOSITE_CRC") == "COMPOSITE_CRC",
	}
	return settings, r.err()
}
