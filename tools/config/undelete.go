package config

import (
	"time"

	"github.com/tuskfs/tuskfs/projections/namenode"
)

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
		MinFreeShare:  share("tuskfs.undelete.min-free-percent", 20),
	}
}
