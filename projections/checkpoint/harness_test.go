package checkpoint

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/node"
	"github.com/tuskfs/tuskfs/namespace"
)

var secret = []byte("the tests' secret, long enough to be accepted")

var emptyView = namespace.Empty("root", "wheel")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one that says %q", err, part)
		}
	}
}

// A journalNode is a real one-member journal, which holds any number of logs.
type journalNode struct {
	*node.Node
	logs atomic.Int64
}

func startJournal(t *testing.T) *journalNode {
	t.Parallel()
	member := must(node.Start(node.Options{Dir: "/journal", Address: "127.0.0.1:0", Secret: secret, Disk: disk.NewMemory(1)}))
	t.Cleanup(func() { ok(t, member.Close()) })
	return &journalNode{Node: member}
}

func (j *journalNode) newURI() string {
	return fmt.Sprintf("qjournal://%s/log%d", j.Addr(), j.logs.Add(1))
}

// A nameNode is the least that uses this package as a real one does. Its service acts only when a test calls it.
type nameNode struct {
	t       *testing.T
	options Options
	disk    *disk.Memory
	clock   *clock.Fake

	storage *Storage
	service atomic.Pointer[Service]

	mu     sync.Mutex
	tree   *namespace.Tree
	writer *journal.Writer
}

// newNameNode has two folders, which get images and edits. It keeps two images, and no edits before them.
func newNameNode(t *testing.T, uri string) *nameNode {
	n := &nameNode{t: t, disk: disk.NewMemory(1), clock: clock.NewFake(time.Unix(1_800_000_000, 0)), options: Defaults()}
	o := &n.options
	o.NameDirs, o.EditDirs = []string{"/a", "/b"}, []string{"/a", "/b"}
	o.JournalURI, o.Journal = uri, journal.Options{Secret: secret, Lease: time.Minute}
	o.Schedule.Txns, o.Retention.ExtraEdits, o.History.Window = 5, 0, 0
	o.Disk, o.Clock = n.disk, stillClock{n.clock}
	t.Cleanup(n.crash)
	return n
}

// stillClock tells a fake time, and never ticks.
type stillClock struct{ *clock.Fake }

func (stillClock) NewTicker(period time.Duration) clock.Ticker {
	return clock.NewFake(time.Time{}).NewTicker(period)
}

// newActive has been formatted, started and elected.
func newActive(t *testing.T, j *journalNode) *nameNode {
	n := newNameNode(t, j.newURI())
	ok(t, n.format(false))
	n.mustStart().lead()
	return n
}

// newGroup returns an active and bootstrapped standbys, in the order of their addresses.
func newGroup(t *testing.T, j *journalNode, size int) []*nameNode {
	uri := j.newURI()
	var nodes []*nameNode
	for range size {
		n := newNameNode(t, uri)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if service := n.service.Load(); service != nil {
				service.ServeHTTP(w, r)
			} else {
				panic(http.ErrAbortHandler)
			}
		}))
		t.Cleanup(server.Close)
		n.options.Self = server.Listener.Addr().String()
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, func(a, b *nameNode) int { return strings.Compare(a.options.Self, b.options.Self) })
	for _, n := range nodes {
		for _, other := range nodes {
			if other != n {
				n.options.Peers = append(n.options.Peers, other.options.Self)
			}
		}
	}
	ok(t, nodes[0].format(false))
	nodes[0].mustStart().lead()
	for _, n := range nodes[1:] {
		must(Bootstrap(t.Context(), n.options, false))
		n.mustStart()
	}
	return nodes
}

func (n *nameNode) format(force bool) error {
	_, err := Format(n.t.Context(), n.options, FormatOptions{Owner: "root", Group: "wheel", Force: force})
	return err
}

func (n *nameNode) start() (err error) {
	if n.storage, err = Open(n.t.Context(), n.options); err != nil {
		return err
	}
	view, err := n.storage.Load(n.t.Context())
	if err != nil {
		n.crash()
		return err
	}
	n.tree = view.Fork(namespace.Options{Superuser: "root"})
	n.follow()
	n.service.Store(n.storage.Start(n))
	return nil
}

func (n *nameNode) mustStart() *nameNode {
	n.t.Helper()
	ok(n.t, n.start())
	return n
}

func (n *nameNode) follow() {
	n.t.Helper()
	r := newReplay(n.View())
	for batch, err := range n.storage.Journal().Tail(n.t.Context(), r.next()) {
		ok(n.t, err)
		for _, record := range batch.Records {
			ok(n.t, r.apply(record))
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tree = r.view.Fork(namespace.Options{Superuser: "root"})
}

func (n *nameNode) lead() *nameNode {
	writer := must(n.storage.Journal().Acquire(n.t.Context()))
	n.mu.Lock()
	n.writer = writer
	n.mu.Unlock()
	n.awaitCommit(writer.Marker())
	n.follow()
	return n
}

// awaitCommit waits until the member knows that txid is committed, which it hears after the writer does.
func (n *nameNode) awaitCommit(txid journal.Txid) {
	for must(n.storage.Journal().Status(n.t.Context())).Committed < txid {
		time.Sleep(time.Millisecond)
	}
}

// write commits that many edits.
func (n *nameNode) write(edits int) *nameNode {
	var txid journal.Txid
	for range edits {
		path := fmt.Sprint("/folder", n.View().Txid())
		n.mu.Lock()
		e := must(n.tree.Mkdirs(&namespace.Caller{User: "root", Time: n.clock.Now().UnixMilli()}, path, namespace.Modes{Masked: 0o755}, true))
		txid = must(n.writer.Append(n.t.Context(), e.Encode(nil)))
		_, _, err := n.tree.Apply(uint64(txid), e)
		n.mu.Unlock()
		ok(n.t, err)
	}
	n.awaitCommit(txid)
	return n
}

func (n *nameNode) check() *nameNode {
	n.t.Helper()
	n.follow()
	ok(n.t, n.service.Load().check(n.t.Context()))
	return n
}

func (n *nameNode) save() *nameNode {
	n.t.Helper()
	_, err := n.service.Load().SaveNow(n.t.Context(), 0, 0)
	ok(n.t, err)
	return n
}

func (n *nameNode) copyEdits() *nameNode {
	n.t.Helper()
	ok(n.t, n.service.Load().copyEdits(n.t.Context()))
	return n
}

func (n *nameNode) stop() {
	n.t.Helper()
	ok(n.t, n.service.Load().Close())
	n.crash()
}

// crash writes nothing more to the folders. It gives the lease up, only so that nobody has to wait it out.
func (n *nameNode) crash() {
	if service := n.service.Swap(nil); service != nil {
		service.stop()
		service.loops.Wait()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.writer != nil {
		_ = n.writer.Release(context.Background())
	}
	if n.storage != nil {
		_ = n.storage.Close()
	}
	n.writer, n.storage = nil, nil
}

func (n *nameNode) reboot() {
	n.crash()
	n.disk = n.disk.Reboot()
	n.options.Disk = n.disk
}

func (n *nameNode) View() *namespace.View {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.tree.View()
}

func (n *nameNode) Role() Role {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.writer != nil {
		return Active
	}
	return Standby
}

func (n *nameNode) Roll(ctx context.Context) (uint64, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	txid, err := n.writer.Roll(ctx)
	return uint64(txid), err
}

func (n *nameNode) shelf(root string) shelf { return shelf{n.disk, root + "/current"} }

func (n *nameNode) wantImages(txids ...uint64) {
	n.t.Helper()
	for _, root := range n.options.NameDirs {
		if got := must(n.shelf(root).images()); !slices.Equal(got, txids) {
			n.t.Fatalf("%s has the images %v, want %v", root, got, txids)
		}
	}
}

func (n *nameNode) wantLogFrom(txid journal.Txid) {
	n.t.Helper()
	if got := must(n.storage.Journal().Status(n.t.Context())).First; got != txid {
		n.t.Fatalf("the log starts at txid %d, want %d", got, txid)
	}
}

func (n *nameNode) wantState(want *namespace.View) {
	n.t.Helper()
	if got := n.View(); got.Txid() != want.Txid() || got.Digest() != want.Digest() {
		n.t.Fatalf("the namespace at txid %d differs from the one wanted, at txid %d", got.Txid(), want.Txid())
	}
}

// flip damages the middle of a file.
func (n *nameNode) flip(path string) {
	data := must(disk.ReadFile(n.disk, path))
	data[len(data)/2] ^= 1
	ok(n.t, disk.WriteFile(n.disk, path, data))
}
