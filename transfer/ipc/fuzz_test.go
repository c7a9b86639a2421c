package ipc

import (
	"testing"

	"github.com/tuskfs/tuskfs/tools/fuzzing"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// FuzzSession sends a server any bytes, which must leave no call or memory held. It also reads them as a reply's header.
func FuzzSession(f *testing.F) {
	server, identity := startServer(f, map[string]Handler{}), NewIdentity("ada", "")
	hello := wire.IpcConnectionContext_builder{UserInfo: wire.UserInformation_builder{EffectiveUser: new("ada")}.Build()}.Build()
	for _, opening := range []string{"hrpc\x09\x00\x00", "hrpc\x09\x00\xdf"} {
		frames, _ := appendFrame([]byte(opening), nil, identity.outOfBand(saslCallID))
		frames, _ = appendFrame(frames, hello, identity.outOfBand(contextCallID))
		frames, _ = appendFrame(frames, nil, identity.outOfBand(pingCallID))
		for id, method := range []string{"echo", "absent"} {
			request := wire.GetGroupsForUserRequest_builder{User: new("text")}.Build()
			frames, _ = appendFrame(frames, request, identity.outOfBand(int32(id)), appendTarget(nil, testProtocol, method))
		}
		f.Add(frames)
		f.Add([]byte(opening + "\x00\xff\xff\xff")) // It claims nearly 16 MiB.
	}
	f.Add((&responseHeader{callID: 1, status: wire.RpcStatus_ERROR, failure: *Errorf(wire.IOException, "text")}).append(nil))
	f.Fuzz(func(t *testing.T, input []byte) {
		defer fuzzing.Frugal(t, fuzzing.Small, len(input))()
		server.converse(t.Context(), fuzzing.Caller(input))
		if calls, held := server.CallsInFlight(), server.budget.spentBytes(); calls != 0 || held != 0 {
			t.Errorf("%d calls and %d bytes are still held", calls, held)
		}
		if rest, err := new(responseHeader).take(input); err == nil && len(rest) >= len(input) {
			t.Error("a reply's header took no bytes")
		}
	})
}
