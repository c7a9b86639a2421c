package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/image"
)

func TestImagePlusTailIsTheLiveState(t *testing.T) {
	j := startJournal(t)
	for _, compression := range []image.Compression{image.None, image.Zstd, image.Gzip} {
		n := newNameNode(t, j.newURI())
		n.options.Compression = compression
		ok(t, n.format(false))
		live := n.mustStart().lead().write(3).save().write(2).View()
		n.stop()
		n.mustStart().wantState(live)
		n.wantImages(0, 4)
		ok(t, n.shelf("/b").read(n.storage.Identity(), 4, func(r io.Reader) (image.Header, error) {
			header, err := image.Verify(r)
			if header.Compression != compression {
				t.Errorf("the image has compression %d, want %d", header.Compression, compression)
			}
			return header, err
		}))
		if seen := must(n.shelf("/b").seen()); seen != 6 {
			t.Errorf("seen_txid is %d, want 6", seen)
		}
	}
}

// J4: start-up takes the other folder's copy, and then an older image plus edits.
func TestBadImageFallsBack(t *testing.T) {
	n := newActive(t, startJournal(t))
	live := n.write(2).save().write(2).save().write(1).View()
	n.stop()
	for _, damage := range []func(){
		func() { n.flip("/b/current/" + imageName(5)) },
		func() { ok(t, n.disk.Remove("/a/current/"+imageName(5)+digestSuffix)) },
		func() { n.flip("/b/current/" + imageName(3) + digestSuffix) },
	} {
		damage()
		n.mustStart().wantState(live)
		n.crash()
	}
	n.flip("/a/current/" + imageName(3))
	wantError(t, n.start(), "no usable image", "/a/current/"+imageName(3), "/b/current/"+imageName(5))
}

// J5: a bad image is not one of those retained, so the good one before it stays, with its edits.
func TestBadImageDoesNotCountAsRetained(t *testing.T) {
	n := newActive(t, startJournal(t))
	n.write(2).save().write(2).save().stop()
	n.flip("/a/current/" + imageName(5))
	n.flip("/b/current/" + imageName(5))
	n.mustStart().lead().write(1).save().wantImages(3, 5, 7)
	n.wantLogFrom(4)
}

func TestStartUpNamesWhatIsWrong(t *testing.T) {
	j := startJournal(t)
	write := func(n *nameNode, path, text string) { ok(t, disk.WriteFile(n.disk, path, []byte(text))) }
	stranger := Identity{ClusterID: "CID-other", PoolID: "BP-1", NamespaceID: 7}
	for name, c := range map[string]struct {
		damage func(*nameNode)
		want   []string
	}{
		"a gap": {func(n *nameNode) {
			for _, root := range n.options.NameDirs {
				ok(t, n.shelf(root).sweep(func(uint64) bool { return false }))
			}
			id, _, _ := n.shelf("/a").identity()
			ok(t, n.shelf("/a").store(id, 0, viewSource(t.Context(), id.header(image.None), emptyView)))
		}, []string{"txids 1 to 3 are missing"}},
		"a log short of seen_txid": {func(n *nameNode) { write(n, "/b/current/seen_txid", "99\n") }, []string{"ends at txid 5", "seen txid 99"}},
		"a garbled seen_txid": {func(n *nameNode) {
			write(n, "/a/current/seen_txid", "x")
			write(n, "/b/current/seen_txid", "x")
		}, []string{"seen_txid", "not a txid"}},
		"one folder of another cluster": {func(n *nameNode) { ok(t, n.shelf("/b").setIdentity(stranger)) }, []string{"/b", "CID-other"}},
		"another cluster's log": {func(n *nameNode) {
			ok(t, errors.Join(n.shelf("/a").setIdentity(stranger), n.shelf("/b").setIdentity(stranger)))
		}, []string{"CID-other", "CID-"}},
		"no log":          {func(n *nameNode) { n.options.JournalURI = j.newURI() }, []string{"-initializeSharedEdits"}},
		"Apache's folder": {func(n *nameNode) { write(n, "/a/current/VERSION", "layoutVersion=-67\nstorageType=NAME_NODE\n") }, []string{"Apache HDFS"}},
		"a later layout": {func(n *nameNode) {
			write(n, "/a/current/VERSION", "tuskfsLayout=2\nstorageType=NAME_NODE\n")
		}, []string{`layout "2"`}},
		"no format":        {func(n *nameNode) { n.options.NameDirs, n.options.EditDirs = []string{"/new"}, nil }, []string{"not formatted", "-format"}},
		"a second process": {func(n *nameNode) { must(n.disk.Lock("/b")) }, []string{"/b", "in use"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newActive(t, j)
			n.write(2).save().write(2).save().stop()
			c.damage(n)
			wantError(t, n.start(), c.want...)
		})
	}
}

func TestFormatReplacesNothingUnlessForced(t *testing.T) {
	n := newActive(t, startJournal(t))
	live, id := n.write(2).View(), n.storage.Identity()

	elsewhere := newNameNode(t, n.options.JournalURI)
	if err := elsewhere.format(true); !errors.Is(err, journal.ErrLeaseHeld) {
		t.Fatalf("a forced format beside a running NameNode gave %v", err)
	}
	n.stop()
	for _, err := range []error{n.format(false), elsewhere.format(false)} {
		if !errors.Is(err, ErrHoldsData) {
			t.Fatalf("an unforced format gave %v", err)
		}
	}
	if must(Formatted(elsewhere.options)) {
		t.Fatal("a refused format counts as done")
	}
	n.mustStart().wantState(live)
	n.stop()

	ok(t, n.format(true))
	n.mustStart().wantState(emptyView)
	if kept, _, _ := (shelf{n.disk, "/a/previous.1"}).identity(); kept != id || n.storage.Identity() == id {
		t.Fatalf("kept %v and made %v, from %v", kept, n.storage.Identity(), id)
	}
}

func TestClusterIDIsChecked(t *testing.T) {
	n := newNameNode(t, startJournal(t).newURI())
	_, err := Format(t.Context(), n.options, FormatOptions{ClusterID: "a\nnamespaceID=1"})
	wantError(t, err, "cluster id")
	must(Format(t.Context(), n.options, FormatOptions{ClusterID: "prod-1"}))
	if got := n.mustStart().storage.Identity().ClusterID; got != "prod-1" {
		t.Fatalf("the cluster id is %q", got)
	}
}

func failUnder(root string, err error) func(disk.Op, string) error {
	return func(_ disk.Op, path string) error {
		if strings.HasPrefix(path, root) {
			return err
		}
		return nil
	}
}

func TestFailedFolderIsLeftOutAndRestored(t *testing.T) {
	n := newActive(t, startJournal(t))
	service := n.service.Load()
	n.write(1).copyEdits().disk.SetFault(failUnder("/a", syscall.EIO))
	n.write(5).check().copyEdits()
	n.disk.SetFault(nil)
	if status := n.check().service.Load().Status(); status.ImageTxid != 7 || len(status.FailedFolders) != 1 || status.FailedFolders[0] != "/a" {
		t.Fatalf("with /a failed, the status is %+v", status)
	}

	ok(t, disk.RemoveAll(n.disk, "/a")) // Its disk is replaced.
	service.SetRestoreFailed(true)
	live := n.check().write(1).copyEdits().View()
	if failed := service.Status().FailedFolders; failed != nil {
		t.Fatalf("%v is still out", failed)
	}
	n.stop()
	if files := must(n.shelf("/a").edits()); len(files) != 2 {
		t.Errorf("the restored folder has the edits %v", files)
	}
	n.options.NameDirs, n.options.EditDirs = []string{"/a"}, nil
	n.mustStart().wantState(live)
	n.wantImages(7)
}

func TestFullDiskLosesNothingAndPasses(t *testing.T) {
	n := newActive(t, startJournal(t))
	service := n.service.Load()
	n.write(5).disk.SetCapacity(0)
	ok(t, service.measureSpace(t.Context()))
	if err := service.check(t.Context()); !errors.Is(err, syscall.ENOSPC) || !service.LowOnSpace() {
		t.Fatalf("on a full disk the check gave %v, and LowOnSpace %t", err, service.LowOnSpace())
	}
	n.wantImages(0)
	n.wantLogFrom(1)

	n.disk.SetCapacity(1 << 30)
	ok(t, service.measureSpace(t.Context()))
	if n.check().wantImages(0, 6); service.LowOnSpace() {
		t.Fatal("the disk still counts as full")
	}
}

// J5: a new image is checked before anything older is purged.
func TestImageThatReadsBackWrongIsNotKept(t *testing.T) {
	n := newNameNode(t, startJournal(t).newURI())
	n.options.NameDirs, n.options.Retention.Images = []string{"/a"}, 1
	ok(t, n.format(false))
	n.mustStart().lead().write(5)
	draft := "/a/current/fsimage.ckpt_0000000000000000006"
	var once sync.Once
	n.disk.SetFault(func(op disk.Op, _ string) error {
		if op == disk.OpSync {
			if file, err := n.disk.OpenFile(draft, os.O_WRONLY); err == nil {
				once.Do(func() { must(file.WriteAt([]byte("rot"), 20)) })
			}
		}
		return nil
	})
	if err := n.service.Load().check(t.Context()); !errors.Is(err, image.ErrCorrupt) {
		t.Fatalf("the check gave %v", err)
	}
	n.wantImages(0)
	n.wantLogFrom(1)
	if _, err := n.disk.Stat(draft); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the draft is still there: %v", err)
	}
}
