package ipc

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/tools/fuzzing"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

func (b *budget) spentBytes() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

func startFrugalServer(t *testing.T, limit int64, methods map[string]Handler) *Server {
	t.Helper()
	server := startServer(t, methods)
	server.budget.mu.Lock()
	defer server.budget.mu.Unlock()
	server.budget.limit = limit
	return server
}

// rawCalls opens a connection, and sends calls whose replies nobody reads.
func rawCalls(t *testing.T, server *Server, method string, count int) net.Conn {
	t.Helper()
	identity := NewIdentity("ada", "")
	hello := wire.IpcConnectionContext_builder{UserInfo: wire.UserInformation_builder{EffectiveUser: new("ada")}.Build()}.Build()
	frames, _ := appendFrame([]byte("hrpc\x09\x00\x00"), hello, identity.outOfBand(contextCallID))
	for id := range int32(count) {
		frames, _ = appendFrame(frames, new(wire.MsyncRequest), identity.outOfBand(id), appendTarget(nil, testProtocol, method))
	}
	return open(t, server.Addr().String(), string(frames))
}

func requireClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	_, err := io.Copy(io.Discard, conn)
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		t.Fatal("the connection is still open")
	}
}

func TestAStalledRequestMakesRoomForAnotherClient(t *testing.T) {
	server := startFrugalServer(t, 5<<20, map[string]Handler{})
	stalled := rawCalls(t, server, "", 0)
	if _, err := stalled.Write(append(binary.BigEndian.AppendUint32(nil, MaxRequest), make([]byte, 3<<20)...)); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the request is charged", func() bool { return server.budget.spentBytes() >= 3<<20 })
	if err := ask(t.Context(), newTestClient(t, server.Addr().String()), "echo", strings.Repeat("x", 2<<20)); err != nil {
		t.Fatal(err)
	}
	requireClosed(t, stalled)
	eventually(t, "all is given back", func() bool { return server.budget.spentBytes() == 0 })
}

func TestUnreadRepliesCannotExhaustMemory(t *testing.T) {
	const calls = 100
	large := wire.GetGroupsForUserResponse_builder{Groups: []string{strings.Repeat("x", 1<<20)}}.Build()
	held := make(chan *Call, calls)
	server := startFrugalServer(t, 8<<20, map[string]Handler{"large": func(call *Call) { held <- call }})
	deaf := rawCalls(t, server, "large", calls)
	eventually(t, "the calls arrive", func() bool { return len(held) == calls })
	for range calls {
		(<-held).Reply(large)
	}
	_ = deaf.SetReadDeadline(time.Now().Add(time.Minute))
	if read, _ := io.Copy(io.Discard, deaf); read >= calls<<20 {
		t.Fatalf("the server kept all %d bytes", read)
	}
	if err := ask(t.Context(), newTestClient(t, server.Addr().String()), "echo", "x"); err != nil {
		t.Fatal(err)
	}
}

func TestCallsPastTheLimitAreRefusedAtOnce(t *testing.T) {
	server := startServer(t, map[string]Handler{"hang": func(*Call) {}})
	greedy := newTestClient(t, server.Addr().String())
	var hanging sync.WaitGroup
	defer hanging.Wait()
	defer greedy.Disconnect()
	for range MaxCallsInFlight {
		hanging.Go(func() { _ = ask(t.Context(), greedy, "hang", "x") })
	}
	eventually(t, "the calls arrive", func() bool { return server.CallsInFlight() == MaxCallsInFlight })
	if err := ask(t.Context(), greedy, "echo", "x"); !IsClass(err, wire.RetriableException) {
		t.Fatalf("got %v", err)
	}
	if err := ask(t.Context(), newTestClient(t, server.Addr().String()), "echo", "x"); err != nil {
		t.Fatal(err)
	}
}

func TestOneConnectionsLabourLeavesRoomForAnothers(t *testing.T) {
	const calls = 50
	var running atomic.Int32
	server := startServer(t, map[string]Handler{
		"endless": func(call *Call) {
			call.Labour(func() {
				running.Add(1)
				<-call.Context().Done()
				call.Drop()
			})
		},
		"brief": Decoded(func(call *Call, request *wire.GetGroupsForUserRequest) { call.Labour(func() { echo(call, request) }) }),
	})
	greedy := rawCalls(t, server, "endless", calls)
	eventually(t, "the calls arrive", func() bool { return server.CallsInFlight() == calls && running.Load() >= maxLabouring })
	if err := ask(t.Context(), newTestClient(t, server.Addr().String()), "brief", "x"); err != nil || running.Load() != maxLabouring {
		t.Fatalf("%d run at once, and another client got %v", running.Load(), err)
	}
	_ = greedy.Close()
	eventually(t, "the calls end with their connection", func() bool { return server.CallsInFlight() == 0 })
}

func TestARequestOfManyTinyPartsIsRefusedBeforeItIsDecoded(t *testing.T) {
	client := newTestClient(t, serve(t, map[string]Handler{
		"concat": Decoded(func(call *Call, _ *wire.ConcatRequest) { call.Reply(new(wire.Nothing)) }),
		"report": Decoded(func(call *Call, _ *wire.ReportBadBlocksRequest) { call.Reply(new(wire.Nothing)) }),
	}))
	concat := func(sources int) proto.Message {
		return wire.ConcatRequest_builder{Trg: new("/a"), Srcs: make([]string, sources)}.Build()
	}
	if err := client.Call(t.Context(), "concat", concat(maxRequestItems), new(wire.Nothing)); err != nil {
		t.Fatal(err)
	}
	// One block with half a million empty locations.
	nested := new(wire.Nothing)
	nested.ProtoReflect().SetUnknown(wire.AppendText(nil, 1, strings.Repeat("\x1a\x00", 1<<19)))
	for method, request := range map[string]proto.Message{"concat": concat(maxRequestItems + 1), "report": nested} {
		check := fuzzing.Frugal(t, fuzzing.Large/2, 0)
		err := client.Call(t.Context(), method, request, new(wire.Nothing))
		if check(); err == nil || !strings.Contains(err.Error(), "at most 65536 messages") {
			t.Errorf("%s: got %v", method, err)
		}
	}
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	fault := func() { panic("a bug") }
	server := startServer(t, map[string]Handler{
		"handler": func(*Call) { fault() },
		"go":      func(call *Call) { call.Go(fault) },
		"labour":  func(call *Call) { call.Labour(fault) },
		"late":    Decoded(func(call *Call, request *wire.GetGroupsForUserRequest) { echo(call, request); fault() }),
	})
	client := newTestClient(t, server.Addr().String())
	for range maxLabouring + 1 {
		for _, method := range []string{"handler", "go", "labour"} {
			if err := ask(t.Context(), client, method, "x"); !IsClass(err, wire.RuntimeException) {
				t.Fatalf("%s: got %v", method, err)
			}
		}
		if err := errors.Join(ask(t.Context(), client, "late", "x"), ask(t.Context(), client, "echo", "x")); err != nil {
			t.Fatal(err)
		}
	}
	eventually(t, "each call has ended once", func() bool { return server.CallsInFlight() == 0 })
}
