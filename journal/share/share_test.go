package share

import (
	"net/netip"
	"strings"
	"testing"
)

func TestAGreedyHostLeavesAnEighth(t *testing.T) {
	pool, address := NewPool(80, "seats"), netip.MustParseAddr("10.0.0.1")
	greedy := pool.Of(address)
	take := func(s Share, n int64, refusal string) {
		t.Helper()
		if err := s.Take(n); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Fatalf("taking %d: got %v, want %q", n, err, refusal)
		}
	}
	take(greedy, 70, "")
	take(pool.Of(netip.MustParseAddr("::ffff:10.0.0.1")), 1, "one host may hold only 70 of the 80 seats")
	other := greedy
	for ; other == greedy; other = pool.Of(address) {
		address = address.Next()
	}
	take(other, 11, "limit of 80 seats")
	take(other, 10, "")
	if other.Plentiful() {
		t.Error("a full pool is plentiful")
	}
	greedy.Give(70)
	if pool.Used() != 10 || !other.Plentiful() {
		t.Errorf("%d are used, want 10", pool.Used())
	}
	take(greedy, 70, "")
	take(Share{}, 1<<60, "")
}
