package namenode

import (
	"testing"
	"time"
)

func TestABatchWaitsOnlyForWritersWhoAreThere(t *testing.T) {
	var c crowd
	now := time.Unix(1000, 0)
	want := func(expected, answered, gathered int, why string) {
		t.Helper()
		if got := c.expect(now, answered, gathered); got != expected {
			t.Fatalf("%s: waits for %d, want %d", why, got, expected)
		}
	}
	for range 3 {
		now = now.Add(censusPeriod)
		want(0, 1, 0, "a lone writer")
	}
	want(0, 1, 1, "two writers who meet")
	want(largestCrowd, 2, 1, "the first sign of more")
	c.came(30)
	want(15, 2, 1, "the counted crowd, though few of it show")
	want(20, 25, 15, "a crowd that has grown")
	want(largestCrowd/2, 1000, 1000, "a huge crowd")
	c.came(3)
	want(3, 3, 0, "a small crowd")
	c.came(1)
	want(0, 1, 0, "the last writer")
	want(0, 2, 1, "three who meet after that")
	now = now.Add(censusPeriod)
	want(largestCrowd, 8, 8, "the next census")
}
