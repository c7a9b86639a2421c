package acceptance

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"

	"github.com/tuskfs/tuskfs/tools/internal/feedtest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

var storeAs = flag.String("store", "", "write a cluster's folders to testdata/stored/`NAME`.zip, for later versions to open")

const storedDir = "testdata/stored"

// startStored keeps a stored cluster as it was, however many years have passed.
func startStored(t *testing.T, dir string) *testcluster.Up {
	t.Helper()
	const century = "36500d"
	return testcluster.StartUp(t, dir, "--ha", "--feed", "-D", "tuskfs.undelete.window="+century, "-D", "tuskfs.history.window="+century,
		"-D", "dfs.namenode.accesstime.precision=3153600000000",
		"-D", "dfs.namenode.fs-limits.min-block-size=0", "-D", "dfs.namenode.safemode.extension=0")
}

// Each archive in testdata/stored holds the folders of a cluster that some version left when it was killed, and the
// text beside it says what was in them. Neither may ever be written again: a new format adds a pair.
func TestStoredClustersOpenWhole(t *testing.T) {
	t.Parallel()
	archives, _ := filepath.Glob(storedDir + "/*.zip")
	if len(archives) == 0 {
		t.Fatal("there is no stored cluster")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			dir, folders := t.TempDir(), sure(zip.OpenReader(archive))
			defer folders.Close()
			noError(t, os.CopyFS(dir, folders))
			// A NameNode that could not read the later image would fall back on the empty one, and replay it all.
			for _, empty := range sure(filepath.Glob(filepath.Join(dir, "nn*", "current", "fsimage_0000000000000000000*"))) {
				noError(t, os.Remove(empty))
			}
			up := startStored(t, dir)
			c := up.Client()
			want := string(sure(os.ReadFile(strings.TrimSuffix(archive, ".zip") + ".txt")))
			edits, contents, _ := strings.Cut(want, "\n\n")
			if got := describeEdits(t, up); !strings.HasPrefix(got, edits) {
				t.Errorf("the journal, as stored (-) and as read (+):\n%s", cmp.Diff(edits, got))
			}
			if diff := cmp.Diff(contents, describeContents(t, c)); diff != "" {
				t.Errorf("the files, as stored (-) and as read (+):\n%s", diff)
			}
			for _, top := range []string{"/imaged", "/logged"} {
				noError(t, c.Undelete(t.Context(), top+"/deleted", client.UndeleteOptions{}))
				_ = sure(c.RecoverLease(t.Context(), top+"/open"))
				noError(t, c.WaitClosed(t.Context(), top+"/open"))
				for _, name := range []string{top + "/deleted/file", top + "/open"} {
					if !bytes.Equal(sure(c.ReadFile(t.Context(), name)), storedBytes(name)) {
						t.Errorf("%s has other bytes", name)
					}
				}
			}
			checkFeedOf(t, up, c)
		})
	}
}

func TestStoreACluster(t *testing.T) {
	if *storeAs == "" {
		t.Skip("it runs with -store NAME")
	}
	dir := t.TempDir()
	up := startStored(t, dir)
	c := up.Client()
	useEveryFeature(t, c, "/imaged")
	for _, step := range [][]string{{"-safemode", "enter"}, {"-saveNamespace"}, {"-safemode", "leave"}} {
		up.Run(append([]string{"dfsadmin"}, step...)...).Must(t)
	}
	useEveryFeature(t, c, "/logged")
	checkFeedOf(t, up, c)
	description := describeEdits(t, up) + "\n" + describeContents(t, c)
	up.Kill()

	noError(t, os.RemoveAll(up.ConfDir), os.MkdirAll(storedDir, 0o755))
	file := sure(os.OpenFile(filepath.Join(storedDir, *storeAs+".zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	archive := zip.NewWriter(file)
	noError(t, archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close(), os.WriteFile(filepath.Join(storedDir, *storeAs+".txt"), []byte(description), 0o644))
}

func storedBytes(name string) []byte { return bytes.Repeat([]byte(name), 2500)[:2500] }

func useEveryFeature(t *testing.T, c *client.Client, top string) {
	ctx := t.Context()
	write := func(name string) *client.Writer {
		w := sure(c.Create(ctx, top+name, client.CreateOptions{BlockSize: 1024, Overwrite: true}))
		_ = sure(w.Write(storedBytes(top + name)))
		return w
	}
	for _, name := range []string{"/größe a+b%", "/deleted/file", "/purged", "/head", "/tail", "/overwritten", "/overwritten", "/kept/cut", "/kept/gone", "/kept/grown", "/kept/moved"} {
		noError(t, write(name).Close())
	}
	noError(t, write("/open").Sync(), c.WriteFile(ctx, top+"/empty", nil), c.Concat(ctx, top+"/head", top+"/tail"),
		c.Chown(ctx, top+"/head", "owner", "group"), c.Chmod(ctx, top+"/kept", 0o1750), c.SetReplication(ctx, top+"/empty", 2),
		c.Chtimes(ctx, top+"/empty", time.Unix(1e9, 0), time.Unix(11e8, 0)), c.SetStoragePolicy(ctx, top, "HOT"), c.SetQuota(ctx, top, 100, 1<<40),
		c.ModifyACL(ctx, top+"/kept", sure(client.ParseACL("user:reader:r-x,default:group:writers:rwx", true))),
		c.SetXAttr(ctx, top+"/head", client.XAttr{Name: "user.kept", Value: []byte{0, 255}}, client.XAttrCreate),
		c.SetXAttr(ctx, top+"/head", client.XAttr{Name: "user.gone"}, client.XAttrCreate), c.RemoveXAttr(ctx, top+"/head", "user.gone"),
		c.AllowSnapshots(ctx, top+"/kept"))
	_, _ = sure(c.CreateSnapshot(ctx, top+"/kept", "first")), sure(c.CreateSnapshot(ctx, top+"/kept", "dropped"))
	_ = sure(c.Truncate(ctx, top+"/kept/cut", 1500))
	grown := sure(c.Append(ctx, top+"/kept/grown", client.AppendOptions{}))
	_ = sure(grown.Write([]byte("more")))
	noError(t, grown.Close(), c.WaitClosed(ctx, top+"/kept/cut"), c.Remove(ctx, top+"/kept/gone"), c.Rename(ctx, top+"/kept/moved", top+"/arrived"),
		c.DeleteSnapshot(ctx, top+"/kept", "dropped"), c.RenameSnapshot(ctx, top+"/kept", "first", "renamed"),
		c.RemoveAll(ctx, top+"/deleted"), c.Remove(ctx, top+"/purged"), c.Remove(ctx, top+"/empty"), c.Undelete(ctx, top+"/empty", client.UndeleteOptions{}))
	_ = sure(c.PurgeDeleted(ctx, top+"/purged"))
}

// describeEdits has a line for each record of the journal that audit shows.
func describeEdits(t *testing.T, up *testcluster.Up) string {
	var text strings.Builder
	for line := range strings.Lines(up.Run("audit", "--json").Must(t)) {
		var e struct {
			Txid                 uint64
			User, Op, Path, Dest string
		}
		noError(t, json.Unmarshal([]byte(line), &e))
		fmt.Fprintln(&text, e.Txid, e.User, e.Op, strings.TrimSpace(e.Path+" "+e.Dest))
	}
	return text.String()
}

// describeContents has a line for each held delete, and for each file and folder, in snapshots too.
func describeContents(t *testing.T, c *client.Client) string {
	ctx := t.Context()
	var text strings.Builder
	for held, err := range c.ListDeleted(ctx, "/") {
		noError(t, err)
		fmt.Fprintln(&text, "held", held.Txid, held.Path, held.Time.UnixMilli(), held.Inodes, held.Space)
	}
	roots := []string{"/"}
	for _, folder := range sure(c.Snapshottables(ctx)) {
		for _, snapshot := range sure(c.Snapshots(ctx, folder.Path)) {
			roots = append(roots, snapshot.Path)
		}
	}
	for _, root := range roots {
		noError(t, fs.WalkDir(c.FS(ctx, root), ".", func(name string, _ fs.DirEntry, err error) error {
			if err == nil {
				fmt.Fprintln(&text, describeEntry(ctx, t, c, filepath.ToSlash(filepath.Join(root, name))))
			}
			return err
		}))
	}
	return text.String()
}

func describeEntry(ctx context.Context, t *testing.T, c *client.Client, name string) string {
	s := sure(c.Stat(ctx, name))
	line := fmt.Sprintf("%q id=%d %v %s:%s times=%d,%d acl=%v policy=%q", name, s.ID, s.Mode(), s.Owner, s.Group, s.ModTime.UnixMilli(),
		s.AccessTime.UnixMilli(), sure(c.ACL(ctx, name)).Entries, sure(c.StoragePolicy(ctx, name)))
	for _, attribute := range sure(c.XAttrs(ctx, name)) {
		line += fmt.Sprintf(" %s=%x", attribute.Name, attribute.Value)
	}
	if s.IsDir {
		usage := sure(c.QuotaUsage(ctx, name))
		return line + fmt.Sprintf(" names=%d/%d space=%d/%d", usage.Names, usage.NameQuota, usage.Space, usage.SpaceQuota)
	}
	// Every replica must come back, and not only one to read from.
	testcluster.Eventually(t, func() error {
		for _, block := range sure(c.Blocks(ctx, name, 0, s.Size)) {
			if len(block.Nodes) < s.Replication {
				return fmt.Errorf("a block of %s has %d replicas", name, len(block.Nodes))
			}
		}
		return nil
	})
	data := sure(c.ReadFile(ctx, name))
	sum := sha256.Sum256(data)
	return line + fmt.Sprintf(" replicas=%d block=%d bytes=%d sha256=%x", s.Replication, s.BlockSize, len(data), sum[:8])
}

// checkFeedOf replays the whole stream, which must give the NameNode's tree.
func checkFeedOf(t *testing.T, up *testcluster.Up, c *client.Client) {
	user, password, _ := strings.Cut(strings.TrimSpace(up.Run("journal", "credentials").Must(t)), ":")
	conn := sure(nats.Connect(up.Feed, nats.UserInfo(user, password)))
	defer conn.Close()
	feedtest.Check(t, conn, c)
}
