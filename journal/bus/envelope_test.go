package bus_test

import (
	"bytes"
	"errors"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/bus"
)

type body struct {
	Name  string
	Data  []byte
	When  time.Time
	Items []struct{ A, B int64 }
}

func TestAMessageComesBackAndMayGainFields(t *testing.T) {
	sent := body{"größe", []byte{0, 1}, time.Unix(5, 6), []struct{ A, B int64 }{{1, -1 << 60}}}
	message, err := bus.Encode(struct {
		body
		Later []string
	}{sent, []string{"x"}})
	var got body
	if err := errors.Join(err, bus.Decode(message, &got)); err != nil || !reflect.DeepEqual(got, sent) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for cut := range message {
		if err := bus.Decode(message[:cut], new(body)); !errors.Is(err, bus.ErrMalformed) {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	}
	if _, err := bus.Encode(make([]byte, bus.MaxMessageBytes)); !errors.Is(err, bus.ErrTooLarge) {
		t.Errorf("an oversized message: %v", err)
	}
}

func TestClaimedLengthsAreNotTrusted(t *testing.T) {
	const envelope, huge = "\x93\x01\xc0", "\x02\x00\x00\x00"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for name, message := range map[string]string{
		"array":   envelope + "\x81\xa5Items\xdd" + huge,
		"bytes":   envelope + "\x81\xa4Data\xc6" + huge,
		"string":  envelope + "\x81\xa4Name\xdb" + huge,
		"map":     envelope + "\xdf" + huge,
		"ext":     envelope + "\x81\xa4When\xc9" + huge + "\xff",
		"nesting": envelope + "\x81\xa1X" + string(bytes.Repeat([]byte{0x91}, 1000)) + "\xc0",
		"version": "\x93\x02\xc0\x80",
	} {
		if err := bus.Decode([]byte(message), new(body)); !errors.Is(err, bus.ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}
