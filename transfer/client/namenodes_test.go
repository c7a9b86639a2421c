package client_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// puppet is a NameNode that misbehaves on cue, in ways that a real one cannot be made to at a chosen call.
type puppet struct {
	server *ipc.Server
	role   atomic.Value

	mu    sync.Mutex
	cues  []func(*ipc.Call) // How to treat the next calls. After them it behaves.
	calls []seenCall
}

type seenCall struct {
	Method  string
	ID      int32
	StateID int64
}

const puppetStateID = 42

func newPuppet(t *testing.T, role client.Role, cues ...func(*ipc.Call)) *puppet {
	p := &puppet{cues: cues}
	p.role.Store(role)
	serve := func(method string, answer func(*ipc.Call)) ipc.Handler {
		return func(call *ipc.Call) {
			p.mu.Lock()
			defer p.mu.Unlock()
			_, id := call.ID()
			stateID, _ := call.StateID()
			p.calls = append(p.calls, seenCall{method, id, stateID})
			switch role := p.role.Load(); {
			case len(p.cues) > 0:
				p.cues[0](call)
				p.cues = p.cues[1:]
			case role == client.Active || role == client.Observer && method == "isFileClosed":
				call.SetStateID(puppetStateID)
				answer(call)
			default:
				refuse(wire.StandbyException)(call)
			}
		}
	}
	p.server = ipc.Serve(must(net.Listen("tcp", "127.0.0.1:0"))(t), ipc.Routes{wire.ClientProtocol: {
		"getHAServiceState": func(call *ipc.Call) {
			call.Reply(wire.HAServiceStateResponse_builder{State: new(p.role.Load().(client.Role))}.Build())
		},
		"msync":             serve("msync", func(call *ipc.Call) { call.Reply(&wire.MsyncResponse{}) }),
		"concat":            serve("concat", func(call *ipc.Call) { call.Reply(&wire.ConcatResponse{}) }),
		"getServerDefaults": serve("getServerDefaults", ignore),
		"create":            serve("create", ignore),
		"renewLease":        serve("renewLease", ignore),
		"getBlockLocations": serve("getBlockLocations", ignore),
		"isFileClosed": serve("isFileClosed", func(call *ipc.Call) {
			call.Reply(wire.IsFileClosedResponse_builder{Result: new(role == client.Observer)}.Build())
		}),
	}}, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = p.server.Close() })
	return p
}

func (p *puppet) seen() []seenCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls
}

func refuse(class string) func(*ipc.Call) {
	return func(call *ipc.Call) { call.Fail(ipc.Errorf(class, "no\n\tat org.example.Frame(Frame.java:1)")) }
}

func ignore(*ipc.Call) {}

func clientOf(t *testing.T, options client.Options, puppets ...*puppet) *client.Client {
	for _, p := range puppets {
		options.NameNodes = append(options.NameNodes, p.server.Addr().String())
	}
	c := must(client.New(options))(t)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

// N2: however a call fails over, it keeps its id, by which a NameNode knows a repeat.
func TestFailoverKeepsTheCallID(t *testing.T) {
	t.Parallel()
	for name, cue := range map[string]func(*ipc.Call){"refused": refuse(wire.StandbyException), "dropped": (*ipc.Call).Drop, "frozen": ignore} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			heir := newPuppet(t, client.Standby)
			old := newPuppet(t, client.Standby, func(call *ipc.Call) {
				heir.role.Store(client.Active)
				cue(call)
			})
			c := clientOf(t, client.Options{}, old, newPuppet(t, client.Standby), heir)
			check(t, c.Concat(t.Context(), "/a", "/b"))
			wantEqual(t, heir.seen(), old.seen())
		})
	}
}

func TestASlowActiveIsWaitedFor(t *testing.T) {
	t.Parallel()
	active := newPuppet(t, client.Active, func(call *ipc.Call) {
		time.AfterFunc(time.Second, func() { call.Reply(&wire.ConcatResponse{}) })
	})
	standby := newPuppet(t, client.Standby)
	check(t, clientOf(t, client.Options{}, active, standby).Concat(t.Context(), "/a", "/b"))
	wantEqual(t, len(active.seen())+len(standby.seen()), 1)
}

func TestCallsEnd(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	gone := newPuppet(t, client.Active)
	check(t, gone.server.Close())
	wantError(t, clientOf(t, client.Options{RetryFor: time.Hour}, gone).Msync(ctx), ipc.ErrNotSent)

	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	if err := clientOf(t, client.Options{RetryFor: time.Hour, NameNodes: []string{web.Listener.Addr().String()}}).Msync(ctx); err == nil {
		t.Error("a web server passed for a NameNode")
	}

	err := clientOf(t, client.Options{RetryFor: time.Millisecond}, newPuppet(t, client.Standby), newPuppet(t, client.Standby)).Msync(ctx)
	remote, _ := errors.AsType[*client.RemoteError](err)
	wantEqual(t, remote, &client.RemoteError{Class: wire.StandbyException, Message: "no"})

	denier := newPuppet(t, client.Active, refuse(wire.RetriableException), refuse(wire.SafeModeException))
	wantError(t, clientOf(t, client.Options{}, denier, newPuppet(t, client.Standby)).Msync(ctx), client.ErrSafeMode)

	cancelled, cancel := context.WithCancel(ctx)
	wantError(t, clientOf(t, client.Options{}, newPuppet(t, client.Active, func(*ipc.Call) { cancel() })).Msync(cancelled), context.Canceled)

	silent := newPuppet(t, client.Active, ignore)
	check(t, clientOf(t, client.Options{CallTimeout: time.Second}, silent).Msync(ctx))
}

func TestObserverReads(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		cues     []func(*ipc.Call)
		observed bool
	}{
		"healthy":  {nil, true},
		"behind":   {[]func(*ipc.Call){refuse(wire.ObserverRetryOnActive)}, false}, // N4
		"demoted":  {[]func(*ipc.Call){refuse(wire.StandbyException)}, false},
		"frozen":   {[]func(*ipc.Call){ignore}, false},
		"vanished": {[]func(*ipc.Call){(*ipc.Call).Drop}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			observer, active := newPuppet(t, client.Observer, test.cues...), newPuppet(t, client.Active)
			c := clientOf(t, client.Options{ObserverReads: true}, active, observer)
			// A loaded machine may make the client miss the observer at first.
			for observed := false; len(observer.seen()) == 0 || observed != test.observed; {
				observed = must(c.IsFileClosed(t.Context(), "/a"))(t)
				if observed && !test.observed {
					t.Fatal("the observer answered")
				}
			}
			wantEqual(t, observer.seen()[0].StateID, puppetStateID)
		})
	}
}

func TestEncodedFilesAreRefused(t *testing.T) {
	t.Parallel()
	for _, file := range []wire.LocatedBlocks_builder{{FileEncryptionInfo: []byte{}}, {EcPolicy: []byte{}}} {
		file.FileLength, file.UnderConstruction, file.IsLastBlockComplete = new(uint64(0)), new(false), new(true)
		apache := newPuppet(t, client.Active, func(call *ipc.Call) {
			call.Reply(wire.GetBlockLocationsResponse_builder{Locations: file.Build()}.Build())
		})
		wantError(t, errorOf(clientOf(t, client.Options{}, apache).Open(t.Context(), "/a")), errors.ErrUnsupported)
	}
}

func TestASnapshotsFileEndsBeforeWhatWasAppendedLater(t *testing.T) {
	t.Parallel()
	const block = `{b {pool_id: "" block_id: 1 generation_stamp: 1 num_bytes: 12} offset: 0 corrupt: false
		block_token {identifier: "" password: "" kind: "" service: ""}}`
	var located wire.GetBlockLocationsResponse
	check(t, prototext.Unmarshal([]byte(`locations {file_length: 6 under_construction: false is_last_block_complete: true
		blocks `+block+` last_block `+block+`}`), &located))
	apache := newPuppet(t, client.Active, func(call *ipc.Call) { call.Reply(&located) })
	r := must(clientOf(t, client.Options{}, apache).Open(t.Context(), "/d/.snapshot/s/f"))(t)
	defer r.Close()
	wantEqual(t, r.Size(), 6)
}

func TestTheLeaseIsRenewedWhileAFileIsOpen(t *testing.T) {
	t.Parallel()
	var defaults wire.GetServerDefaultsResponse
	var created wire.CreateResponse
	check(t, errors.Join(
		prototext.Unmarshal([]byte(`server_defaults {block_size: 512 bytes_per_checksum: 512 write_packet_size: 1 replication: 1 file_buffer_size: 1}`), &defaults),
		prototext.Unmarshal([]byte(`fs {file_type: IS_FILE path: "" length: 0 permission {perm: 0} owner: "" group: ""
			modification_time: 0 access_time: 0 blocksize: 512}`), &created),
	))
	holders := make(chan string, 3)
	create := ipc.Decoded(func(call *ipc.Call, request *wire.CreateRequest) {
		holders <- request.GetClientName()
		call.Reply(&created)
	})
	renew := ipc.Decoded(func(call *ipc.Call, request *wire.RenewLeaseRequest) {
		holders <- request.GetClientName()
		refuse(wire.SafeModeException)(call) // A failure must not end the renewals.
	})
	namenode := newPuppet(t, client.Active, func(call *ipc.Call) { call.Reply(&defaults) }, create, renew, renew)
	c := clientOf(t, client.Options{LeaseRenewal: time.Millisecond}, namenode)
	defer must(c.Create(t.Context(), "/a", client.CreateOptions{}))(t).Abort()
	holder := <-holders
	wantEqual(t, []string{<-holders, <-holders}, []string{holder, holder})
}
