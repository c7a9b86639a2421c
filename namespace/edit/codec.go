package edit

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// A stored edit is a run of msgpack values:
//
//	kind | version | time | user | address | context | client | call | inode | path | the operation's fields
//
// Any change to the fields needs a new version.
const version = 1

// ErrUnknown marks an edit that a later release wrote. Replay must stop at it.
var ErrUnknown = errors.New("edit of an unknown kind or version")

// ErrMalformed marks bytes that are no edit.
var ErrMalformed = errors.New("malformed edit")

// Encode appends the edit's stored form to buf.
func (e *Edit) Encode(buf []byte) []byte {
	c := coders.Get().(*coder)
	defer coders.Put(c)
	c.decoding = false
	c.out.Reset()
	kind, v := e.Op.Kind(), uint8(version)
	unsigned(c, &kind)
	unsigned(c, &v)
	e.code(c)
	return append(buf, c.out.Bytes()...)
}

// Decode reads one stored edit. The edit shares no memory with record.
func Decode(record []byte) (*Edit, error) {
	c := coders.Get().(*coder)
	defer coders.Put(c)
	c.decoding, c.err = true, nil
	c.in.Reset(record)
	defer c.in.Reset(nil)
	var kind Kind
	var v uint8
	unsigned(c, &kind)
	unsigned(c, &v)
	if c.err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, c.err)
	}
	if !kind.known() || v != version {
		return nil, fmt.Errorf("%w: kind %d, version %d", ErrUnknown, kind, v)
	}
	e := &Edit{Op: kinds[kind].blank()}
	e.code(c)
	if c.in.Len() > 0 {
		c.note(fmt.Errorf("%d bytes follow it", c.in.Len()))
	}
	if c.err != nil {
		return nil, fmt.Errorf("%w: %v: %w", ErrMalformed, kind, c.err)
	}
	return e, nil
}

func (e *Edit) code(c *coder) {
	c.signed(&e.Time)
	c.text(&e.User)
	c.text(&e.Address)
	c.text(&e.Context)
	c.identity(&e.Call.Client)
	number := int64(e.Call.Number)
	if c.signed(&number); c.decoding {
		e.Call.Number = int32(number)
	}
	unsigned(c, &e.Inode)
	c.text(&e.Path)
	e.Op.code(c)
}

// A coder either writes the fields that it is shown or fills them in, so each layout is stated once.
type coder struct {
	decoding bool
	out      bytes.Buffer
	in       bytes.Reader
	enc      *msgpack.Encoder
	dec      *msgpack.Decoder
	scratch  []byte
	err      error // The first failure. Writing to a buffer has none.
}

var coders = sync.Pool{New: func() any {
	c := new(coder)
	c.enc, c.dec = msgpack.NewEncoder(&c.out), msgpack.NewDecoder(&c.in)
	return c
}}

func (c *coder) note(err error) {
	if c.err == nil {
		c.err = err
	}
}

func unsigned[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *coder, field *T) { choice(c, field, ^T(0)) }

// choice codes a number that may not exceed highest.
func choice[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *coder, field *T, highest T) {
	if !c.decoding {
		c.note(c.enc.EncodeUint(uint64(*field)))
		return
	}
	n, err := c.dec.DecodeUint64()
	if c.note(err); n > uint64(highest) {
		c.note(fmt.Errorf("%d is out of range", n))
	}
	*field = T(n)
}

func (c *coder) signed(field *int64) {
	if !c.decoding {
		c.note(c.enc.EncodeInt(*field))
		return
	}
	n, err := c.dec.DecodeInt64()
	c.note(err)
	*field = n
}

func (c *coder) flag(field *bool) {
	if !c.decoding {
		c.note(c.enc.EncodeBool(*field))
		return
	}
	b, err := c.dec.DecodeBool()
	c.note(err)
	*field = b
}

func (c *coder) text(field *string) {
	if c.decoding {
		*field = string(c.readBytes())
	} else {
		c.note(c.enc.EncodeString(*field))
	}
}

// identity codes a UUID, in one byte if it is zero.
func (c *coder) identity(field *[16]byte) {
	switch {
	case c.decoding:
		b := c.readBytes()
		if copy(field[:], b); len(b) != 0 && len(b) != len(field) {
			c.note(fmt.Errorf("an identity of %d bytes", len(b)))
		}
	case *field == [16]byte{}:
		c.note(c.enc.EncodeNil())
	default:
		c.note(c.enc.EncodeBytes(field[:]))
	}
}

func (c *coder) pipeline(field *[]NodeID) {
	list(c, field, func(node *NodeID, c *coder) { c.identity((*[16]byte)(node)) })
}

// readBytes returns a string's bytes, which are valid until the next call.
func (c *coder) readBytes() []byte {
	n := c.claimed(c.dec.DecodeBytesLen())
	if cap(c.scratch) < n {
		c.scratch = make([]byte, n)
	}
	if n > 0 {
		c.note(c.dec.ReadFull(c.scratch[:n]))
	}
	return c.scratch[:n]
}

// claimed checks a length from the input against what is left of it, before anything is allocated.
func (c *coder) claimed(n int, err error) int {
	if c.note(err); n > c.in.Len() {
		c.note(fmt.Errorf("a length of %d, with %d bytes left", n, c.in.Len()))
	}
	if c.err != nil {
		return 0
	}
	return max(n, 0)
}

func list[T any](c *coder, field *[]T, code func(*T, *coder)) {
	if !c.decoding {
		c.note(c.enc.EncodeArrayLen(len(*field)))
		for i := range *field {
			code(&(*field)[i], c)
		}
		return
	}
	for n := c.claimed(c.dec.DecodeArrayLen()); n > 0 && c.err == nil; n-- {
		*field = append(*field, *new(T))
		code(&(*field)[len(*field)-1], c)
	}
}
