package acceptance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// bareCaller speaks to single NameNodes, with none of a client's retries.
type bareCaller struct {
	t        testing.TB
	identity *ipc.Identity
}

func newBareCaller(t testing.TB, like *client.Client) bareCaller {
	return bareCaller{t, ipc.NewIdentity(like.User(), "")}
}

func (b bareCaller) invoke(address string, call *ipc.Invocation, request, response proto.Message) (stateID int64, err error) {
	ctx, cancel := context.WithTimeout(b.t.Context(), testcluster.Patience)
	defer cancel()
	connection := ipc.NewClient(address, wire.ClientProtocol, b.identity)
	defer connection.Close()
	return connection.Invoke(ctx, call, request, response)
}

func statRequest(path string) proto.Message {
	return wire.GetFileInfoRequest_builder{Src: &path}.Build()
}

func mkdirsRequest(path string) proto.Message {
	return wire.MkdirsRequest_builder{Src: &path, Masked: wire.FsPermission_builder{Perm: new(uint32(0o755))}.Build(), CreateParent: new(true)}.Build()
}

func TestAWokenActiveAnswersNothingStale(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{HA: true, DataNodes: 1})
	c, ctx, frozen := cluster.Client(), t.Context(), cluster.Active()
	noError(t, c.MkdirAll(ctx, "/old", 0o755))
	woken := ipc.NewClient(cluster.Endpoints(frozen).RPC, wire.ClientProtocol, ipc.NewIdentity(c.User(), ""))
	defer woken.Close()
	msync := func() (int64, error) {
		return woken.Invoke(ctx, &ipc.Invocation{Method: "msync"}, new(wire.MsyncRequest), new(wire.MsyncResponse))
	}
	before, _ := msync() // It opens the connection.

	cluster.Freeze(frozen)
	noError(t, c.Rename(ctx, "/old", "/new"))
	// These wait in the socket, and are the first thing that the NameNode sees when it wakes.
	answers := make(chan error, 3)
	go func() {
		var response wire.GetFileInfoResponse
		err := woken.Call(ctx, "getFileInfo", statRequest("/old"), &response)
		if err == nil && response.HasFs() {
			err = errors.New("it still has /old")
		}
		answers <- err
	}()
	go func() {
		err := woken.Call(ctx, "mkdirs", mkdirsRequest("/old"), new(wire.MkdirsResponse))
		if err == nil {
			_, err = c.Stat(ctx, "/old") // A success must not be the no-op of a stale tree.
		}
		answers <- err
	}()
	go func() {
		state, err := msync()
		if err == nil && state <= before {
			err = fmt.Errorf("its state id %d is from before the rename", state)
		}
		answers <- err
	}()
	noError(t, c.MkdirAll(ctx, "/later", 0o755))
	cluster.Thaw(frozen)
	for range cap(answers) {
		if err := <-answers; err != nil && !ipc.IsClass(err, wire.StandbyException) {
			t.Errorf("the woken NameNode: %v", err)
		}
	}
}

// N2: a retry gets the first answer and destroys nothing, on another NameNode and after a restart.
func TestRetriesAndOpenFilesSurviveFailover(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{HA: true})
	c, ctx := cluster.Client(), t.Context()
	bare, data := newBareCaller(t, c), content("/open")
	noError(t, c.WriteFile(ctx, "/truncated", []byte("0123456789")), c.MkdirAll(ctx, "/deleted", 0o755))
	open, err := c.Create(ctx, "/open", client.CreateOptions{})
	noError(t, err)
	_, err = open.Write(data[:1000])
	noError(t, err, open.Sync())

	truncation, deletion := &ipc.Invocation{Method: "truncate"}, &ipc.Invocation{Method: "delete"}
	attempt := func() {
		t.Helper()
		testcluster.Eventually(t, func() error {
			address := cluster.Endpoints(cluster.Active()).RPC
			var truncated wire.TruncateResponse
			var deleted wire.DeleteResponse
			_, truncateErr := bare.invoke(address, truncation,
				wire.TruncateRequest_builder{Src: new("/truncated"), NewLength: new(uint64(4)), ClientName: new("A")}.Build(), &truncated)
			_, deleteErr := bare.invoke(address, deletion, wire.DeleteRequest_builder{Src: new("/deleted"), Recursive: new(true)}.Build(), &deleted)
			if err := errors.Join(truncateErr, deleteErr); err != nil {
				return err
			}
			if truncated.GetResult() || !deleted.GetResult() {
				t.Fatalf("truncate gave %v and delete %v, want false and true", truncated.GetResult(), deleted.GetResult())
			}
			return nil
		})
	}
	attempt()
	noError(t, c.WaitClosed(ctx, "/truncated"), c.MkdirAll(ctx, "/deleted", 0o755))
	appender, err := c.Append(ctx, "/truncated", client.AppendOptions{})
	noError(t, err)
	_, err = appender.Write([]byte("appended"))
	noError(t, err, appender.Close())

	// Safe mode must not tell a retry that its change was refused.
	_, err = c.NameNode(cluster.Endpoints(cluster.Active()).RPC).SafeMode(ctx, client.SafeModeEnter)
	noError(t, err)
	attempt()

	cluster.Kill(cluster.Active())
	attempt()
	cluster.Restart("nn1", "nn2")
	cluster.WaitReady()
	attempt()

	_, err = open.Write(data[1000:])
	noError(t, err, open.Close())
	for path, want := range map[string][]byte{"/truncated": []byte("0123appended"), "/open": data} {
		if got, err := c.ReadFile(ctx, path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %.20q, %v", path, got, err)
		}
	}
	_, err = c.Stat(ctx, "/deleted")
	noError(t, err)
}

// N3, and a NameNode that loses its quorum: nothing is answered from an uncommitted edit, and it resumes by itself.
func TestAnswersWaitForTheEditsThatTheySaw(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	c, address := cluster.Client(), cluster.Endpoints("nn1").RPC
	bare := newBareCaller(t, c)
	before, err := bare.invoke(address, &ipc.Invocation{Method: "msync"}, new(wire.MsyncRequest), new(wire.MsyncResponse))
	noError(t, err)

	cluster.Freeze("jn2", "jn3")
	answers := make(chan error, 2)
	for range cap(answers) {
		go func() {
			state, err := bare.invoke(address, &ipc.Invocation{Method: "mkdirs"}, mkdirsRequest("/same"), new(wire.MkdirsResponse))
			if err == nil && state <= before {
				err = fmt.Errorf("state id %d does not cover the edit, which came after %d", state, before)
			}
			answers <- err
		}()
	}
	testcluster.Eventually(t, func() error {
		if status, err := c.NameNode(address).Status(t.Context()); err != nil || status.Role == client.Active {
			return fmt.Errorf("with no quorum it is %v, %w", status.Role, err)
		}
		return nil
	})
	if len(answers) > 0 {
		t.Fatalf("answered with no quorum: %v", <-answers)
	}
	cluster.Thaw("jn2", "jn3")
	noError(t, <-answers, <-answers)
	_, err = c.Stat(t.Context(), "/same")
	noError(t, err)
}

// An observer can show a commit before the active has published it. Its caller must not then go back in time.
func TestTheActiveWaitsForAStateThatItHasDecided(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1, Settings: steadyActive})
	c := cluster.Client()
	connection := ipc.NewClient(cluster.Endpoints("nn1").RPC, wire.ClientProtocol, ipc.NewIdentity(c.User(), ""))
	defer connection.Close()
	stat := func(patience time.Duration, seen int64) (int64, error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		call := &ipc.Invocation{Method: "getFileInfo", SendStateID: true, StateID: seen}
		return connection.Invoke(ctx, call, statRequest("/"), new(wire.GetFileInfoResponse))
	}
	before, err := stat(testcluster.Patience, math.MaxInt64) // A state id from before a restore holds nothing up.
	noError(t, err)

	cluster.Freeze("jn2", "jn3")
	made := make(chan error, 1)
	go func() { made <- c.MkdirAll(t.Context(), "/new", 0o755) }()
	testcluster.Eventually(t, func() error {
		if state, err := stat(300*time.Millisecond, before+1); !errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("a caller who has seen txid %d got state id %d, %w", before+1, state, err)
		}
		return nil
	})
	cluster.Thaw("jn2", "jn3")
	if state, err := stat(testcluster.Patience, before+1); err != nil || state <= before {
		t.Errorf("after the commit: state id %d, %v", state, err)
	}
	noError(t, <-made)
}

func TestLapsedLeasesPassToTheNextWriter(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1, Settings: map[string]string{"tuskfs.namenode.lease-soft-limit-sec": "1"}})
	first, second, ctx := cluster.Client(), cluster.Client(), t.Context()
	file, err := first.Create(ctx, "/log", client.CreateOptions{})
	noError(t, err)
	_, err = file.Write([]byte("first "))
	noError(t, err, file.Sync())
	file.Abort()
	_ = first.Close()
	testcluster.Eventually(t, func() (err error) {
		if file, err = second.Append(ctx, "/log", client.AppendOptions{}); err != nil && !errors.Is(err, client.ErrBusy) {
			t.Fatal(err)
		}
		return err
	})
	_, err = file.Write([]byte("second"))
	noError(t, err, file.Close())
	if got, err := second.ReadFile(ctx, "/log"); err != nil || string(got) != "first second" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestSafeModeLastsUntilTheReportsAreIn(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	c, ctx := cluster.Client(), t.Context()
	node := c.NameNode(cluster.Endpoints("nn1").RPC)
	wantSafeMode := func(action client.SafeModeAction, want bool) {
		t.Helper()
		if on, err := node.SafeMode(ctx, action); err != nil || on != want {
			t.Fatalf("after %v safe mode is %t, %v", action, on, err)
		}
	}
	store(t, c, "/file")
	wantSafeMode(client.SafeModeEnter, true)
	if err := c.Remove(ctx, "/file"); !errors.Is(err, client.ErrSafeMode) || !strings.Contains(err.Error(), "manually") {
		t.Fatalf("a delete in safe mode: %v", err)
	}
	wantStored(t, c, "/file")

	cluster.Kill("dn1")
	cluster.Restart("nn1")
	if _, err := c.Stat(ctx, "/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	wantSafeMode(client.SafeModeGet, true)
	cluster.Restart("dn1")
	cluster.WaitReady()
	wantSafeMode(client.SafeModeGet, false)
	wantStored(t, c, "/file")
}
