package namenode

import (
	"testing"
	"time"
)

func TestOnlyTheFirstReportsCanHoldSafeModeForTheFuture(t *testing.T) {
	start := time.Unix(1000, 0)
	var restored, running safeMode
	restored.noteFuture(false, start)
	restored.noteFuture(true, start.Add(time.Second))
	if restored.noteFuture(true, start.Add(time.Hour)); !restored.future {
		t.Error("safe mode ended while the replicas were still there")
	}
	if restored.noteFuture(false, start.Add(time.Hour)); restored.future {
		t.Error("safe mode outlasted the replicas")
	}
	running.noteFuture(false, start)
	if running.noteFuture(true, start.Add(time.Hour)); running.future {
		t.Error("a stray replica put a running NameNode in safe mode")
	}
}
