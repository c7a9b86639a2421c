package store

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tuskfs/tuskfs/journal/disk"
)

// coveringDisk fails each sync of a folder with the number of changes that were made before it began.
type coveringDisk struct {
	disk.Disk
	changes atomic.Int64
}

type coveredError int64

func (coveredError) Error() string { return "the sync failed" }

func (d *coveringDisk) SyncDir(string) error {
	defer runtime.Gosched() // Others arrive meanwhile.
	return coveredError(d.changes.Load())
}

func TestASharedSyncBeginsAfterEachChangeAndFailsForAll(t *testing.T) {
	var folder leaf
	var d coveringDisk
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			for range 200 {
				change := d.changes.Add(1)
				if covered, _ := errors.AsType[coveredError](folder.sync(&d, "/a")); int64(covered) < change {
					t.Errorf("change %d got the result of a sync that covers %d", change, int64(covered))
					return
				}
			}
		})
	}
	writers.Wait()
}
