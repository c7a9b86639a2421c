package namenode

import (
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

func TestFilesThatCannotBeRecoveredKeepNoOthersOpen(t *testing.T) {
	for _, files := range []int{1, 40 * maxExpiryRecoveries} {
		var l leases
		lapsed := make([]edit.InodeID, files)
		for i := range lapsed {
			lapsed[i] = edit.InodeID(i)
		}
		const checks = 100
		attempts, now := make([]int, files), time.Unix(0, 0)
		for range checks {
			now = now.Add(leaseCheckPeriod)
			due := l.due(lapsed, now)
			if len(due) > maxExpiryRecoveries {
				t.Fatalf("%d recoveries start at once", len(due))
			}
			for _, id := range due {
				attempts[id]++
			}
		}
		for id, count := range attempts {
			if count < 2 || count > checks/10 {
				t.Fatalf("file %d of %d was tried %d times in %d checks", id, files, count, checks)
			}
		}
		if l.due(nil, now); len(l.retries) > 0 {
			t.Errorf("%d closed files are remembered", len(l.retries))
		}
	}
}
