package config

import (
	"time"

	"github.com/tuskfs/tuskfs/projections/namenode"
)

// KeyUndeleteMinFree is the share of the DataNodes' capacity that must be free for deletes to be held.
const KeyUndeleteMinFree = "tuskfs.undelete.min-free-percent"

// ForTests returns the settings of a cluster with a secret of its own, whose behaviour does not depend on how full the disk is.
func ForTests(secretFile string) map[string]string {
	settings := SecretFile(secretFile)
	settings[KeyUndeleteMinFree] = "0"
	return settings
}

func (r *reader) undelete() namenode.UndeleteOptions {
	share := func(key string, percent float64) float64 {
		if percent = r.float(key, percent); !(percent >= 0 && percent <= 100) {
			r.reject(key, "it must be from 0 to 100")
		}
		return percent / 100
	}
	return namenode.UndeleteOptions{
		Window:        r.duration("tuskfs.undelete.window", time.Hour, time.Second),
		Grace:         r.duration("tuskfs.undelete.grace", 10*time.Minute, time.Second),
		MaxInodes:     int64(r.integer("tuskfs.undelete.max-inodes", 1_000_000, 0)),
		MaxSpaceShare: share("tuskfs.undelete.max-space-percent", 1),
		MinFreeShare:  share(KeyUndeleteMinFree, 20),
	}
}
