package webhdfs

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnAccessIsOneCallersAndLastsWhileItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &accesses{rpc: "127.0.0.1:1", open: map[caller]*access{}}
		take := func(user, context string) *access {
			a, err := all.take(caller{user, context})
			if err != nil || a.files.User() != user {
				t.Fatalf("%s got %+v, %v", user, a, err)
			}
			return a
		}
		wantOpen := func(after time.Duration, want int) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			all.mu.Lock()
			defer all.mu.Unlock()
			if len(all.open) != want {
				t.Fatalf("%d are open, want %d", len(all.open), want)
			}
		}
		long, short, elsewhere := take("ann", "here"), take("ann", "here"), take("ann", "there")
		if long != short || long == elsewhere {
			t.Fatal("accesses are not shared by user and place")
		}
		all.give(short)
		all.give(elsewhere)
		for i := range 2 * maxKept {
			all.give(take(strconv.Itoa(i), "here"))
		}
		wantOpen(0, maxKept)
		wantOpen(2*keptFor, 1)
		all.give(long)
		wantOpen(keptFor, 0)
	})
}
