package client_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/transfer/client"
)

func wantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func TestAttributes(t *testing.T) {
	ctx, c, dir := connect(t)
	name := dir + "/a/file"
	check(t, c.WriteFile(ctx, name, []byte("hello")))
	wantEqual(t, must(c.Stat(ctx, name))(t).Mode(), 0o644)
	accessed, modified := time.UnixMilli(1e12), time.UnixMilli(2e12)
	check(t, errors.Join(
		c.Chmod(ctx, name, 0o600), c.Chown(ctx, name, "ann", ""), c.Chown(ctx, name, "", "staff"), c.SetReplication(ctx, name, 2),
		c.Chtimes(ctx, name, accessed, time.Time{}), c.Chtimes(ctx, name, time.Time{}, modified), c.Chmod(ctx, dir, client.Sticky|0o777),
	))
	got := must(c.Stat(ctx, dir+"//a/./file"))(t)
	wantEqual(t, got, client.FileStatus{
		Path: name, ID: got.ID, Size: 5, Perm: 0o600, Owner: "ann", Group: "staff",
		ModTime: modified, AccessTime: accessed, Replication: 2, BlockSize: blockSize,
	})
	wantEqual(t, must(c.Stat(ctx, dir))(t).Mode(), fs.ModeDir|fs.ModeSticky|0o777)

	check(t, c.SetStoragePolicy(ctx, dir, "COLD"))
	wantEqual(t, must(c.StoragePolicy(ctx, name))(t), "COLD")
	check(t, c.SetStoragePolicy(ctx, dir, ""))
	wantEqual(t, must(c.StoragePolicy(ctx, name))(t), "HOT")
}

// C2: a name is the same bytes everywhere.
func TestListingPagesAndNames(t *testing.T) {
	ctx, c, dir := connect(t)
	names := []string{"a+b", "a%b", "a%2Fb", "a;b", "a b", "a#b", "a?b", "a&b", "day=1", "größe", "z", "Z"}
	for _, name := range names {
		check(t, c.Mkdir(ctx, dir+"/"+name, 0o777))
	}
	var listed []string
	for _, entry := range must(c.ReadDir(ctx, dir))(t) {
		listed = append(listed, entry.Name())
	}
	wantEqual(t, listed, slices.Sorted(slices.Values(names)))
}

// C4: each failure has its kind.
func TestErrorKinds(t *testing.T) {
	ctx, c, dir := connect(t)
	file, missing := dir+"/file", dir+"/missing"
	check(t, c.WriteFile(ctx, file, nil))
	check(t, c.Mkdir(ctx, dir+"/folder", 0o755))
	stranger := newClient(t, shared, func(o *client.Options) { o.User = "stranger" })
	impostor := newClient(t, shared, func(o *client.Options) { o.RealUser, o.RetryFor = "stranger", time.Hour })
	for i, test := range []struct{ got, want error }{
		{errorOf(c.Stat(ctx, missing)), fs.ErrNotExist},
		{errorOf(c.ReadDir(ctx, missing)), fs.ErrNotExist},
		{errorOf(c.Open(ctx, missing)), fs.ErrNotExist},
		{errorOf(c.Append(ctx, missing, client.AppendOptions{})), fs.ErrNotExist},
		{errorOf(c.Create(ctx, missing+"/x", client.CreateOptions{NoParents: true})), fs.ErrNotExist},
		{c.Remove(ctx, missing), fs.ErrNotExist},
		{c.Mkdir(ctx, missing+"/x", 0o755), fs.ErrNotExist},
		{errorOf(c.Create(ctx, file, client.CreateOptions{})), fs.ErrExist},
		{c.MkdirAll(ctx, file+"/x", 0o755), client.ErrNotDir},
		{c.Remove(ctx, dir), client.ErrNotEmpty},
		{c.Rename(ctx, missing, dir+"/other"), client.ErrRefused},
		{c.Move(ctx, dir+"/folder", dir+"/folder/../folder", client.MoveOptions{}), fs.ErrExist},
		{c.SetReplication(ctx, dir, 2), client.ErrRefused},
		{impostor.Remove(ctx, file), fs.ErrPermission},
		{stranger.Remove(ctx, file), fs.ErrPermission},
		{stranger.CheckAccess(ctx, file, client.Write), fs.ErrPermission},
		{stranger.CheckAccess(ctx, file, client.Read), nil},
		{errorOf(c.Stat(ctx, "relative")), fs.ErrInvalid},
		{errorOf(c.Truncate(ctx, file, -1)), fs.ErrInvalid},
		{c.SetReplication(ctx, file, 1<<16+1), fs.ErrInvalid},
		{c.SetQuota(ctx, dir, 0, client.KeepQuota), fs.ErrInvalid},
		{c.RemoveXAttr(ctx, file, "nonsense.x"), fs.ErrInvalid},
		{errorOf(c.Create(ctx, missing, client.CreateOptions{BlockSize: 1<<20 + 1})), fs.ErrInvalid},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("case %d: got %v, want %v", i, test.got, test.want)
		}
	}
}

func TestRenameConcatRemove(t *testing.T) {
	ctx, c, dir := connect(t)
	for _, name := range []string{"a", "b", "c"} {
		check(t, c.WriteFile(ctx, dir+"/"+name, []byte(name)))
	}
	wantError(t, c.Move(ctx, dir+"/c", dir+"/b", client.MoveOptions{}), fs.ErrExist)
	check(t, c.Move(ctx, dir+"/c", dir+"/b", client.MoveOptions{Overwrite: true}))
	check(t, c.Concat(ctx, dir+"/a", dir+"/b"))
	check(t, c.Mkdir(ctx, dir+"/into", 0o755))
	check(t, c.Rename(ctx, dir+"/a", dir+"/into"))
	wantContent(t, c, dir+"/into/a", []byte("ac"))
	check(t, c.RemoveAll(ctx, dir+"/into"))
	wantEqual(t, len(must(c.ReadDir(ctx, dir))(t)), 0)
}

func TestQuotas(t *testing.T) {
	ctx, c, dir := connect(t)
	check(t, c.WriteFile(ctx, dir+"/file", make([]byte, 10)))
	check(t, c.SetQuota(ctx, dir, 3, client.KeepQuota))
	check(t, c.SetQuota(ctx, dir, client.KeepQuota, 1000))
	usage := client.QuotaUsage{Names: 2, NameQuota: 3, Space: 30, SpaceQuota: 1000}
	wantEqual(t, must(c.QuotaUsage(ctx, dir))(t), usage)
	wantEqual(t, must(c.ContentSummary(ctx, dir))(t), client.ContentSummary{Size: 10, Files: 1, Folders: 1, QuotaUsage: usage})
	wantError(t, c.WriteFile(ctx, dir+"/big", []byte("a block does not fit")), client.ErrQuota)
	wantError(t, c.MkdirAll(ctx, dir+"/x/y", 0o755), client.ErrQuota)
	check(t, c.SetQuota(ctx, dir, client.NoQuota, client.NoQuota))
	check(t, c.MkdirAll(ctx, dir+"/x/y", 0o755))
}

func TestACLs(t *testing.T) {
	ctx, c, dir := connect(t)
	const rx = client.Read | client.Execute
	ann, group := client.ACLEntry{Name: "ann", Access: rx | client.Write}, client.ACLEntry{Type: client.ACLGroup, Access: rx}
	check(t, c.SetACL(ctx, dir, []client.ACLEntry{{Access: rx | client.Write}, ann, group, {Type: client.ACLOther}}))
	acl := must(c.ACL(ctx, dir))(t)
	wantEqual(t, acl, client.ACL{Owner: c.User(), Group: acl.Group, Perm: 0o770, Entries: []client.ACLEntry{ann, group}})

	check(t, c.ModifyACL(ctx, dir, []client.ACLEntry{{Default: true, Name: "bob", Access: rx}}))
	check(t, c.WriteFile(ctx, dir+"/heir", nil))
	wantEqual(t, must(c.ACL(ctx, dir+"/heir"))(t).Entries, []client.ACLEntry{{Name: "bob", Access: rx}, group})
	check(t, c.RemoveDefaultACL(ctx, dir))
	check(t, c.RemoveACLEntries(ctx, dir, []client.ACLEntry{{Name: "ann"}}))
	wantEqual(t, must(c.ACL(ctx, dir))(t).Entries, []client.ACLEntry{group})
	wantEqual(t, must(c.Stat(ctx, dir))(t).HasACL, true)
	check(t, c.RemoveACL(ctx, dir))
	wantEqual(t, must(c.Stat(ctx, dir))(t).HasACL, false)
}

func TestXAttrs(t *testing.T) {
	ctx, c, dir := connect(t)
	a, b := client.XAttr{Name: "user.a", Value: []byte{0, 1}}, client.XAttr{Name: "trusted.b.c", Value: []byte("x")}
	check(t, c.SetXAttr(ctx, dir, a, client.XAttrCreate))
	if err := c.SetXAttr(ctx, dir, b, client.XAttrReplace); err == nil {
		t.Fatal("replaced an attribute that is not there")
	}
	check(t, c.SetXAttr(ctx, dir, b, client.XAttrCreate|client.XAttrReplace))
	wantEqual(t, must(c.XAttrs(ctx, dir, "USER.a"))(t), []client.XAttr{a})
	wantEqual(t, slices.Sorted(slices.Values(must(c.ListXAttrs(ctx, dir))(t))), []string{b.Name, a.Name})
	check(t, c.RemoveXAttr(ctx, dir, a.Name))
	wantEqual(t, must(c.XAttrs(ctx, dir))(t), []client.XAttr{b})
}

func TestFS(t *testing.T) {
	ctx, c, dir := connect(t)
	names := []string{"empty", "a/small", "a/b/c"}
	for i, name := range names {
		check(t, c.WriteFile(ctx, dir+"/"+name, randomBytes(1, 9*i)))
	}
	check(t, fstest.TestFS(c.FS(ctx, dir), names...))
}

func TestReports(t *testing.T) {
	ctx, c, dir := connect(t)
	var want, got []string
	for i := range 3 {
		want = append(want, fmt.Sprint(dir, "/", i))
		defer must(c.Create(ctx, want[i], client.CreateOptions{}))(t).Abort()
	}
	for file, err := range c.OpenFiles(ctx, dir, false) {
		got = append(got, must(file, err)(t).Path)
	}
	wantEqual(t, got, want)
	for name, err := range c.CorruptFiles(ctx, dir) {
		t.Errorf("%q is called corrupt: %v", name, err)
	}
	nodes, space := must(c.DataNodes(ctx, client.LiveNodes))(t), must(c.Space(ctx))(t)
	if len(nodes) < 3 || nodes[0].Capacity == 0 || space.Capacity <= nodes[0].Capacity {
		t.Errorf("the cluster has %+v on %+v", space, nodes)
	}
	wantEqual(t, must(c.BlockStats(ctx))(t).Missing, 0)
}
