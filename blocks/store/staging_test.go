package store

import (
	"testing"
	"unsafe"
)

func TestAnyNumberOfWritersGetStagingButFewGetHugePages(t *testing.T) {
	huge, starts := 0, map[uintptr]bool{}
	for range 2 * maxHuge {
		s := takeStaging()
		defer s.release()
		start := uintptr(unsafe.Pointer(&s.bytes[0]))
		if start%pageSize != 0 || len(s.bytes)%pageSize != 0 || starts[start] {
			t.Fatalf("%d bytes at %#x are not whole pages of their own", len(s.bytes), start)
		}
		if starts[start] = true; s.huge {
			huge++
		}
	}
	if huge > maxHuge {
		t.Fatalf("%d huge pages are in use", huge)
	}
}
