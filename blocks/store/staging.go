package store

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	pageSize = 4096 // Direct writes cover whole pages, from memory that starts at one.
	hugeSize = 2 << 20
	// maxHuge bounds the huge pages of a process, which it keeps for good.
	maxHuge = 8
)

// A staging is memory for a direct write. The kernel pins a huge page and hands it to the disk in one piece, and not in
// hundreds. Writers who find none take ordinary memory.
type staging struct {
	bytes []byte
	huge  bool
}

var (
	freeHuge     = make(chan *staging, maxHuge)
	hugeTried    atomic.Int64
	freeOrdinary = sync.Pool{New: func() any { return &staging{bytes: aligned(make([]byte, hugeSize/2+pageSize), pageSize)[:hugeSize/2]} }}
)

func aligned(memory []byte, to uintptr) []byte {
	return memory[-uintptr(unsafe.Pointer(&memory[0]))%to:]
}

func takeStaging() *staging {
	select {
	case s := <-freeHuge:
		return s
	default:
	}
	if hugeTried.Add(1) <= maxHuge {
		if page := hugePage(); page != nil {
			return &staging{bytes: page, huge: true}
		}
	}
	return freeOrdinary.Get().(*staging)
}

func (s *staging) release() {
	if s.huge {
		freeHuge <- s
	} else {
		freeOrdinary.Put(s)
	}
}
