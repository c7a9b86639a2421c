package packet

import (
	"math/bits"
	"sync"
)

const smallestBuffer = 8 << 10

// buffers holds a pool for each power of two.
var buffers [bits.UintSize]sync.Pool

// A Buffer is pooled memory. Its length is a power of two, and its contents are left over from its last use.
type Buffer struct{ Bytes []byte }

func classOf(size int) int { return bits.Len(uint(max(size, smallestBuffer) - 1)) }

// NewBuffer gives a buffer of at least size bytes.
func NewBuffer(size int) *Buffer {
	class := classOf(size)
	if b, ok := buffers[class].Get().(*Buffer); ok {
		return b
	}
	return &Buffer{Bytes: make([]byte, 1<<class)}
}

// Release gives the buffer back. Nothing may point into it afterwards.
func (b *Buffer) Release() { buffers[classOf(len(b.Bytes))].Put(b) }
