package ipc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

const testProtocol = "test"

func serve(t testing.TB, methods map[string]Handler) string {
	t.Helper()
	return startServer(t, methods).Addr().String()
}

func startServer(t testing.TB, methods map[string]Handler) *Server {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	methods["echo"] = Decoded(echo)
	server := Serve(listener, Routes{testProtocol: methods}, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func echo(call *Call, request *wire.GetGroupsForUserRequest) {
	call.Reply(wire.GetGroupsForUserResponse_builder{Groups: []string{call.User, request.GetUser()}}.Build())
}

func newTestClient(t testing.TB, address string) *Client {
	t.Helper()
	client := NewClient(address, testProtocol, NewIdentity("ada", ""))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func ask(ctx context.Context, client *Client, method, text string) error {
	var response wire.GetGroupsForUserResponse
	if err := client.Call(ctx, method, wire.GetGroupsForUserRequest_builder{User: &text}.Build(), &response); err != nil {
		return err
	}
	if !slices.Equal(response.GetGroups(), []string{"ada", text}) {
		return errors.New("got another call's answer")
	}
	return nil
}

func TestRepliesFindTheirCallsInAnyOrder(t *testing.T) {
	const calls = 200
	var held []func()
	client := newTestClient(t, serve(t, map[string]Handler{
		"reverse": Decoded(func(call *Call, request *wire.GetGroupsForUserRequest) {
			if held = append(held, func() { echo(call, request) }); len(held) == calls {
				go func() {
					for _, reply := range slices.Backward(held) {
						reply()
					}
				}()
			}
		}),
	}))
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() {
			if err := ask(t.Context(), client, "reverse", strings.Repeat(strconv.Itoa(i), i*50)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestARetryKeepsItsIDAcrossADroppedConnection(t *testing.T) {
	ids := make(chan string, 2)
	client := newTestClient(t, serve(t, map[string]Handler{"drop": func(call *Call) {
		client, id := call.ID()
		ids <- string(client) + strconv.Itoa(int(id))
		call.Drop()
	}}))
	call := &Invocation{Method: "drop"}
	for range 2 {
		_, err := client.Invoke(t.Context(), call, new(wire.MsyncRequest), new(wire.MsyncResponse))
		if _, definite := errors.AsType[*RemoteError](err); err == nil || definite || errors.Is(err, ErrNotSent) {
			t.Fatalf("a dropped call must be in doubt, got %v", err)
		}
	}
	if first, second := <-ids, <-ids; first != second {
		t.Fatalf("ids %q and %q differ", first, second)
	}
}

func TestFailedCallsLeaveTheConnectionUsable(t *testing.T) {
	client := newTestClient(t, serve(t, map[string]Handler{
		"plain":   func(call *Call) { call.Fail(io.ErrUnexpectedEOF) },
		"standby": func(call *Call) { call.Fail(Errorf(wire.StandbyException, "no")) },
		"partial": func(call *Call) { call.Reply(new(wire.MkdirsResponse)) },
		"mistyped": Decoded(func(call *Call, _ *wire.MkdirsRequest) {
			call.Reply(new(wire.MsyncResponse))
		}),
	}))
	for method, class := range map[string]string{
		"plain": wire.IOException, "standby": wire.StandbyException, "absent": wire.RPCNoSuchMethodException,
		"partial": wire.RPCServerException, "mistyped": wire.RPCServerException,
	} {
		if err := ask(t.Context(), client, method, "x"); !IsClass(err, class) {
			t.Errorf("%s: got %v, want a %s", method, err, class)
		}
	}
	if err := ask(t.Context(), client, "echo", "x"); err != nil {
		t.Fatal(err)
	}
}

func TestBadOpeningsAreToldWhy(t *testing.T) {
	address := serve(t, map[string]Handler{})
	bystander := newTestClient(t, address)
	const hello = "hrpc\x09\x00\x00"
	early, _ := appendFrame([]byte(hello), nil, NewIdentity("ada", "").outOfBand(1))
	for opening, cause := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":               "Hadoop RPC port",
		"SSH-2.0-x\r\n":                        "did not open with hrpc",
		"hrpc\x04\x00\x00":                     "client version 4",
		"hrpc\x09\x00\x07":                     "authentication",
		hello + "\x7f\xff\xff\xff":             "too large",
		hello + "\x00\x00\x00\x02\x7f\x01":     "malformed RpcRequestHeader",
		hello + "\x00\x00\x00\x03\x02\x08\x02": "malformed RpcRequestHeader",
		string(early):                          "before the connection context",
	} {
		answer, err := io.ReadAll(open(t, address, opening))
		if err != nil || !strings.Contains(string(answer), cause) {
			t.Errorf("%q: got %q, %v; want %q", opening, answer, err, cause)
		}
		if err := ask(t.Context(), bystander, "echo", "x"); err != nil {
			t.Fatal(err)
		}
	}
}

// Java opens with SASL whenever it holds a token, even with security off.
func TestSASLIsWaived(t *testing.T) {
	negotiate := wire.RpcSasl_builder{State: wire.SaslState_NEGOTIATE.Enum()}.Build()
	opening, _ := appendFrame([]byte("hrpc\x09\x00\xdf"), negotiate, NewIdentity("ada", "").outOfBand(saslCallID))
	frame, err := readFrame(bufio.NewReader(open(t, serve(t, map[string]Handler{}), string(opening))), MaxResponse, nil)
	if err != nil {
		t.Fatal(err)
	}
	var header responseHeader
	var answer wire.RpcSasl
	frame, _ = header.take(frame)
	if err := takeMessage(frame, &answer); err != nil || header.callID != saslCallID || answer.GetState() != wire.SaslState_SUCCESS {
		t.Fatalf("got %v, %v, %v", &header, &answer, err)
	}
}

func open(t *testing.T, address, opening string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, opening); err != nil {
		t.Fatal(err)
	}
	return conn
}

func BenchmarkRoundTrip(b *testing.B) {
	client := newTestClient(b, serve(b, map[string]Handler{}))
	for b.Loop() {
		if err := ask(b.Context(), client, "echo", "x"); err != nil {
			b.Fatal(err)
		}
	}
}
