package checksum

import "hash/crc32"

// one is the polynomial 1. CRCs hold their coefficients reversed, the lowest power in the highest bit.
const one = 1 << 31

// A Composer finds the CRC of a whole from the CRCs of its parts, without the data: appending n bytes
// multiplies the CRC so far by x^(8n).
type Composer struct {
	polynomial uint32
	crc        uint32
	length     int64  // The length of the last part, as most parts have the same one.
	shift      uint32 // x^(8*length)
}

// NewComposer starts with an empty whole.
func NewComposer(kind Type) *Composer {
	if kind == CRC32 {
		return &Composer{polynomial: crc32.IEEE, shift: one}
	}
	return &Composer{polynomial: crc32.Castagnoli, shift: one}
}

// Add appends a part of the given CRC and length.
func (c *Composer) Add(crc uint32, length int64) {
	if length != c.length {
		c.length, c.shift = length, one
		for power := uint32(one >> 8); length > 0; length, power = length>>1, c.multiply(power, power) {
			if length&1 != 0 {
				c.shift = c.multiply(c.shift, power)
			}
		}
	}
	c.crc = c.multiply(c.crc, c.shift) ^ crc
}

// Sum is the CRC of all parts so far.
func (c *Composer) Sum() uint32 { return c.crc }

func (c *Composer) multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ c.polynomial&-(b&1)
	}
	return product
}
