package fuzzing

import "testing"

type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Errorf(string, ...any) { v.failed = true }

var sink []byte

func TestFrugalNoticesALargeAllocation(t *testing.T) {
	for size, want := range map[int]bool{Small / 2: false, 2 * Small: true} {
		var v verdict
		check := Frugal(&v, Small, 10)
		sink = make([]byte, size)
		if check(); v.failed != want {
			t.Errorf("allocating %d bytes: failed is %v", len(sink), v.failed)
		}
	}
}
