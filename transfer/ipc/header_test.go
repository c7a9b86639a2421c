package ipc

import (
	"bytes"
	"reflect"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

func requireEncoding(t *rapid.T, got []byte, generated proto.Message) {
	if want, err := proto.Marshal(generated); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("by hand %x, generated %x (%v)", got, want, err)
	}
}

func TestHeadersAreCodedAsTheGeneratedOnesAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id, retries, state := rapid.Int32().Draw(t, "id"), rapid.Int32().Draw(t, "retries"), rapid.Int64Min(1).Draw(t, "state")
		client, text := rapid.SliceOfN(rapid.Byte(), 1, 16).Draw(t, "client"), rapid.StringN(1, 200, -1).Draw(t, "text")

		request := requestHeader{true, id, client, retries, []byte(text), text, state, true}
		requireEncoding(t, request.append(nil), wire.RpcRequestHeader_builder{
			RpcKind: wire.RpcKind_RPC_PROTOCOL_BUFFER.Enum(), RpcOp: wire.Operation_RPC_FINAL_PACKET.Enum(),
			CallId: &id, ClientId: client, RetryCount: &retries, StateId: &state,
			TraceInfo:     wire.RPCTraceInfo_builder{SpanContext: []byte(text)}.Build(),
			CallerContext: wire.RPCCallerContext_builder{Context: &text}.Build(),
		}.Build())
		var parsed requestHeader
		if _, err := parsed.take(protowire.AppendBytes(nil, request.append(nil))); err != nil || !reflect.DeepEqual(parsed, request) {
			t.Fatalf("read back %+v, %v", parsed, err)
		}

		requireEncoding(t, appendTarget(nil, "protocol", text), wire.RequestHeader_builder{
			MethodName: &text, DeclaringClassProtocolName: new("protocol"), ClientProtocolVersion: new(uint64(1)),
		}.Build())

		response := responseHeader{id, wire.RpcStatus_ERROR, RemoteError{"class", text}, wire.RpcErrorCode_ERROR_APPLICATION, client, retries, state}
		requireEncoding(t, response.append(nil), wire.RpcResponseHeader_builder{
			CallId: new(uint32(id)), Status: &response.status, ServerIpcVersionNum: new(uint32(version)), ExceptionClassName: new("class"),
			ErrorMsg: &text, ErrorDetail: &response.code, ClientId: client, RetryCount: &retries, StateId: &state,
		}.Build())
	})
}
