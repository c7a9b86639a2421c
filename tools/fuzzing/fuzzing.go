// Package fuzzing holds what the fuzz tests of all folders share. Go's fuzzer itself finds panics and hangs.
package fuzzing

import (
	"bytes"
	"io"
	"net"
	"runtime/metrics"
	"testing"
	"time"
)

const (
	// Small is the allowance of a parser that runs alone.
	Small = 2 << 20
	// Large is the allowance of a test in which daemons run, and of a format with frames of 16 MiB.
	Large = 64 << 20
	// perByte is what each byte of input adds: two bytes of a message can stand for a struct of hundreds.
	perByte = 256
)

// Frugal fails the test if the process allocates more than the allowance, and a little for each byte of input, before
// the function that it returns is called. A length that is merely claimed must allocate nothing:
//
//	defer fuzzing.Frugal(t, fuzzing.Small, len(input))()
func Frugal(t testing.TB, allowance, input int) (check func()) {
	before := allocated()
	return func() {
		if spent := allocated() - before; spent > uint64(allowance+perByte*input) {
			t.Errorf("%d bytes of input allocated %d", input, spent)
		}
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Caller is a server's end of a connection whose caller sends input, hangs up, and takes any answer. It uses no socket.
func Caller(input []byte) net.Conn { return caller{bytes.NewReader(input), io.Discard} }

type caller struct {
	io.Reader
	io.Writer
}

func (caller) Close() error                     { return nil }
func (caller) LocalAddr() net.Addr              { return &net.TCPAddr{IP: net.IPv6loopback} }
func (caller) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv6loopback} }
func (caller) SetDeadline(time.Time) error      { return nil }
func (caller) SetReadDeadline(time.Time) error  { return nil }
func (caller) SetWriteDeadline(time.Time) error { return nil }
