package daemon

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestPolitenessChangesOnlyThePolicy(t *testing.T) {
	before, err := unix.SchedGetAttr(0, 0)
	if err != nil || before.Policy != unix.SCHED_NORMAL {
		t.Skipf("this process is scheduled as %+v: %v", before, err)
	}
	for _, policy := range []uint32{unix.SCHED_BATCH, unix.SCHED_NORMAL} {
		bePolite(policy == unix.SCHED_BATCH)
		if now, err := unix.SchedGetAttr(unix.Getpid(), 0); err != nil || now.Policy != policy || now.Nice != before.Nice {
			t.Fatalf("scheduled as %+v, want policy %d at nice %d: %v", now, policy, before.Nice, err)
		}
	}
}
