package journal_test

import (
	"fmt"
	"testing"
)

func TestRecordsSurviveAPowerLossOfEveryMember(t *testing.T) {
	t.Parallel()
	for _, members := range []int{1, 3, 5} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, members)
			c.options.Holder = "the one folder"
			log := c.open()
			first := c.acquire(log)
			c.write(first, 10)
			_, err := first.Roll(c.ctx)
			check(t, err)
			last := c.write(first, 10)
			for i := range members {
				c.cutPower(i)
			}
			check(t, log.Close())
			for i := range members {
				c.start(i)
			}

			log = c.open()
			second := c.acquire(log)
			if second.Marker() <= last || second.Epoch() <= first.Epoch() {
				t.Fatalf("marker %d after txid %d; epoch %d after %d", second.Marker(), last, second.Epoch(), first.Epoch())
			}
			c.expect(log, 1, c.write(second, 3))
			check(t, second.Release(c.ctx))
			c.awaitHealth(log)
		})
	}
}
