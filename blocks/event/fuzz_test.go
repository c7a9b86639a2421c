package event_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/fuzzing"
)

// FuzzMessages reads any bytes as each message between DataNodes and NameNodes. What is accepted can be sent on.
func FuzzMessages(f *testing.F) {
	replicas := event.Replicas{{Block: edit.Block{ID: edit.FirstBlockID, Stamp: 2, Length: 700}, State: event.Finalized}}
	kinds := []any{
		event.Update{Heartbeat: &event.Heartbeat{Status: event.Status{Volumes: []event.Volume{{}}, SlowPeers: []edit.NodeID{{1}}}}},
		event.ReportChunk{Replicas: replicas},
		event.Command{Copy: []event.Copy{{Targets: []event.Address{{IP: "::1"}}}}, Delete: replicas},
		event.ReportRequest{}, event.RecoveryRequest{}, event.RecoveryReply{}, event.Authority{},
	}
	for i, kind := range kinds {
		message, err := bus.Encode(kind)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), message)
	}
	f.Fuzz(func(t *testing.T, kind uint8, message []byte) {
		defer fuzzing.Frugal(t, fuzzing.Small, len(message))()
		recode := func(message []byte) ([]byte, error) {
			body := reflect.New(reflect.TypeOf(kinds[int(kind)%len(kinds)])).Interface()
			if err := bus.Decode(message, body); err != nil {
				return nil, err
			}
			return bus.Encode(body)
		}
		if once, err := recode(message); err == nil {
			if twice, err := recode(once); err != nil || !bytes.Equal(once, twice) {
				t.Errorf("%x came back as %x, %v", once, twice, err)
			}
		}
	})
}
