package namenode

import "time"

const (
	longestLinger = time.Millisecond
	// smallCrowd writers are decided in less time than a commit takes, so they all go in one batch.
	smallCrowd   = 4
	largestCrowd = 128
	// censusPeriod spaces the batches that linger to the end, which is the only way to see writers who take their time.
	censusPeriod = 200 * time.Millisecond
)

// A crowd estimates how many writers come back within longestLinger of a commit. A commit costs as much processor time
// as twenty edits, so the next batch waits for half of them. The other half is then decided while that one is synced.
type crowd struct {
	size    int
	counted time.Time
}

// expect says how many requests the next batch should wait for, when a commit has answered some and others have
// gathered behind it. A writer who is alone never waits.
func (c *crowd) expect(now time.Time, answered, gathered int) int {
	if seen := answered + gathered; seen >= smallCrowd { // Fewer meet by chance.
		c.size = min(max(c.size, seen), largestCrowd)
	}
	switch {
	case gathered > 0 && answered+gathered > 2 && now.Sub(c.counted) >= censusPeriod:
		c.counted = now
		return largestCrowd
	case c.size < 2:
		return 0
	}
	return max(c.size/2, min(c.size, smallCrowd))
}

// came notes how many requests a batch had when it had lingered to the end.
func (c *crowd) came(requests int) { c.size = requests }
