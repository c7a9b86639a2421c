package acceptance

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func wantOpenFiles(t *testing.T, c *client.Client, want ...string) {
	t.Helper()
	var got []string
	for file, err := range c.OpenFiles(t.Context(), "/", false) {
		noError(t, err)
		got = append(got, file.Path)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the leases are on %q, want %q", got, want)
	}
}

// N6: a deleted tree is still in memory, first held and then reclaimed, but no role shows it and no writer reaches it.
func TestADeletedTreeIsUnreachableByInodeAndByLease(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true, Settings: steadyActive})
	c, ctx := cluster.Client(), t.Context()
	active, err := cluster.Active(ctx)
	noError(t, err)
	const path = "/tree/below/open"
	holder, _ := openWithBlock(t, dial(t, cluster, active), path)["holder"].(string)
	file, err := c.Stat(ctx, path)
	noError(t, err)
	var added wire.AddBlockResponse
	addBlock := wire.AddBlockRequest_builder{Src: new(path), ClientName: &holder, FileId: &file.ID}.Build()
	noError(t, dial(t, cluster, active).Call(ctx, "addBlock", addBlock, &added))
	block, byID := added.GetBlock().GetB(), fmt.Sprint("/.reserved/.inodes/", file.ID)
	_, err = c.Stat(ctx, byID)
	noError(t, err, c.RemoveAll(ctx, "/tree"))

	wantUnreachable := func() {
		t.Helper()
		active, err := cluster.Active(ctx)
		noError(t, err)
		nameNode := dial(t, cluster, active)
		for method, request := range map[string]proto.Message{
			"addBlock":               addBlock,
			"fsync":                  wire.FsyncRequest_builder{Src: new(path), Client: &holder, FileId: &file.ID}.Build(),
			"abandonBlock":           wire.AbandonBlockRequest_builder{Src: new(path), Holder: &holder, FileId: &file.ID, B: block}.Build(),
			"complete":               wire.CompleteRequest_builder{Src: new(path), ClientName: &holder, FileId: &file.ID, Last: block}.Build(),
			"updateBlockForPipeline": wire.UpdateBlockForPipelineRequest_builder{ClientName: &holder, Block: block}.Build(),
			"recoverLease":           wire.RecoverLeaseRequest_builder{Src: &byID, ClientName: &holder}.Build(),
			"setOwner":               wire.SetOwnerRequest_builder{Src: &byID, Username: &holder}.Build(),
		} {
			err := nameNode.Call(ctx, method, request, new(emptypb.Empty))
			if !ipc.IsClass(err, wire.FileNotFoundException) && (method != "updateBlockForPipeline" || !ipc.IsClass(err, wire.IOException)) {
				t.Errorf("%s gave %v", method, err)
			}
		}
		if _, err := c.Stat(ctx, byID); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a stat by inode id gave %v", err)
		}
		wantOpenFiles(t, c)
		for _, name := range []string{"nn1", "nn2", "nn3"} {
			awaitTxid(t, cluster, name, cluster.NameNode(active).View().Txid())
			view := cluster.NameNode(name).View()
			_, hasPath := view.Path(edit.InodeID(file.ID))
			if _, hasLease := view.OpenFile(edit.InodeID(file.ID)); hasPath || hasLease {
				t.Errorf("on %s the file has a path (%t) or a lease (%t)", name, hasPath, hasLease)
			}
		}
	}
	wantUnreachable()
	noError(t, cluster.Restart(ctx, "nn1", "nn2", "nn3"), cluster.WaitReady(ctx))
	wantUnreachable()
	if purged, err := c.PurgeDeleted(ctx, "/"); err != nil || purged != 1 {
		t.Fatalf("%d trees were still held, %v", purged, err)
	}
	testcluster.Eventually(t, func() error {
		if left := cluster.NameNode("nn3").Status().Unreclaimed; left > 0 {
			return fmt.Errorf("the observer has %d inodes to free", left)
		}
		return nil
	})
	wantUnreachable()
}

// N7: leases follow their inodes, through the log and through an image, whatever becomes of the paths.
func TestLeasesOutliveRenamesOverwritesDeletesAndRestarts(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	c, ctx := cluster.Client(), t.Context()
	open := func(path string) *client.Writer {
		w, err := c.Create(ctx, path, client.CreateOptions{Overwrite: true})
		noError(t, err)
		_, err = w.Write([]byte(path))
		noError(t, err, w.Sync())
		return w
	}
	lost := map[string]*client.Writer{"replaced": open("/replaced"), "deleted": open("/deleted"), "deleted with its folder": open("/gone/below")}
	renamed, carried, moved := open("/old"), open("/folder/file"), open("/moved")
	noError(t, c.Rename(ctx, "/old", "/new"), c.Rename(ctx, "/folder", "/carried"), c.Move(ctx, "/moved", "/replaced", client.MoveOptions{Overwrite: true}),
		c.Remove(ctx, "/deleted"), c.RemoveAll(ctx, "/gone"))
	lost["overwritten"] = open("/overwritten")
	kept := []struct {
		path, first string
		*client.Writer
	}{
		{"/carried/file", "/folder/file", carried}, {"/deleted", "/deleted", open("/deleted")}, {"/new", "/old", renamed},
		{"/old", "/old", open("/old")}, {"/overwritten", "/overwritten", open("/overwritten")}, {"/replaced", "/moved", moved},
	}
	var paths []string
	for _, file := range kept {
		paths = append(paths, file.path)
	}
	wantOpenFiles(t, c, paths...)
	throughLogAndImage(t, cluster, func() { wantOpenFiles(t, c, paths...) })

	for name, w := range lost {
		if w.Close() == nil {
			t.Errorf("the writer of the file that was %s closed one", name)
		}
	}
	for i, file := range kept {
		wantOpenFiles(t, c, paths[i:]...)
		_, err := file.Write([]byte("+"))
		noError(t, err, file.Close())
		if got, err := c.ReadFile(ctx, file.path); err != nil || string(got) != file.first+"+" {
			t.Errorf("%s holds %q, %v", file.path, got, err)
		}
	}
	wantOpenFiles(t, c)
}

// throughLogAndImage restarts the only NameNode twice: first it replays the log, and then it loads a new image.
func throughLogAndImage(t *testing.T, cluster *minicluster.Cluster, check func()) {
	t.Helper()
	ctx := t.Context()
	noError(t, cluster.Restart(ctx, "nn1"), cluster.WaitReady(ctx))
	check()
	txid := cluster.NameNode("nn1").View().Txid()
	before := cluster.NameNode("nn1").Status().ImageTxid
	_, err := cluster.Client().NameNode(cluster.Endpoints("nn1").RPC).SaveNamespace(ctx, 0, 0)
	noError(t, err, cluster.Restart(ctx, "nn1"), cluster.WaitReady(ctx))
	if after := cluster.NameNode("nn1").Status().ImageTxid; before != 0 || after < txid {
		t.Fatalf("it started from the images of txids %d and %d, want 0 and at least %d", before, after, txid)
	}
	check()
}
