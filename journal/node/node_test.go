package node_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/node"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const patience = time.Minute

var (
	secret = []byte("secret of the tests")
	client = journal.Options{Secret: secret, Application: "test", Timeouts: journal.Timeouts{Request: patience}}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func options(dir string) node.Options {
	return node.Options{Dir: dir, Address: "127.0.0.1:0", Web: port.Web{HTTP: "127.0.0.1:0"}, Secret: secret}
}

func start(t *testing.T, dir string) (n *node.Node, uri string) {
	t.Helper()
	n, err := node.Start(options(dir))
	check(t, err)
	t.Cleanup(func() { check(t, n.Close()) })
	return n, "qjournal://" + n.Addr() + "/log"
}

// startWithRecord leaves a marker and one record, finalized, on the real disk.
func startWithRecord(t *testing.T, dir string) *node.Node {
	n, uri := start(t, dir)
	check(t, journal.Create(t.Context(), uri, client, journal.CreateOptions{}))
	log, err := journal.Open(t.Context(), uri, client)
	check(t, err)
	defer log.Close()
	w, err := log.Acquire(t.Context())
	check(t, err)
	_, err = w.Append(t.Context(), []byte("hello"))
	check(t, errors.Join(err, w.Release(t.Context())))
	return n
}

func TestStartNamesWhatIsInTheWay(t *testing.T) {
	dir := t.TempDir()
	n, _ := start(t, dir)
	if _, err := node.Start(options(dir)); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("a second node on the folder: %v", err)
	}
	sameBus, sameWeb := options(t.TempDir()), options(t.TempDir())
	sameBus.Address, sameWeb.Web.HTTP = n.Addr(), n.Site().Addr().HTTP
	for address, o := range map[string]node.Options{n.Addr(): sameBus, n.Site().Addr().HTTP: sameWeb} {
		if _, err := node.Start(o); err == nil || !strings.Contains(err.Error(), address) {
			t.Errorf("a second node on %s: %v", address, err)
		}
		start(t, o.Dir) // The failure left it unlocked.
	}
}

func TestAFolderThatIsNotOursIsKept(t *testing.T) {
	for _, name := range []string{"VERSION", segment.FinalName(1, 9)} {
		dir := t.TempDir()
		file := filepath.Join(dir, "log", "current", name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte("layoutVersion=-67\n"), 0o600)))
		_, uri := start(t, dir)
		if err := journal.Create(t.Context(), uri, client, journal.CreateOptions{}); !errors.Is(err, journal.ErrExists) {
			t.Errorf("create over %s: %v", name, err)
		}
		_, err := os.Stat(file)
		check(t, err)
		check(t, journal.Create(t.Context(), uri, client, journal.CreateOptions{Force: true}))
	}
}

func get(t *testing.T, url string) (int, []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, body
}

func TestStatusAndSegmentsOverHTTP(t *testing.T) {
	dir := t.TempDir()
	n := startWithRecord(t, dir)
	site := "http://" + n.Site().Addr().HTTP
	var status struct {
		Logs map[string]struct {
			Committed int
			Segments  []struct{ URL string }
		}
	}
	_, body := get(t, site+"/status")
	check(t, json.Unmarshal(body, &status))
	if status.Logs["log"].Committed != 2 || len(status.Logs["log"].Segments) != 1 {
		t.Fatalf("status: %s", body)
	}
	url := site + status.Logs["log"].Segments[0].URL
	stored, err := os.ReadFile(filepath.Join(dir, "log", "current", segment.FinalName(1, 2)))
	check(t, err)
	if _, body := get(t, url); !bytes.Equal(body, stored) {
		t.Errorf("downloaded %q, want %q", body, stored)
	}
	for _, path := range []string{"/logs/log/VERSION", "/logs/log/..%2Fcurrent%2FVERSION", "/logs/none/" + segment.FinalName(1, 2)} {
		if code, _ := get(t, site+path); code != http.StatusNotFound {
			t.Errorf("%s: status %d", path, code)
		}
	}
	// A caller off loopback, which a test cannot be without a network, is played to the site's handler.
	for password, want := range map[string]int{"wrong": http.StatusUnauthorized, bus.ReadOnly(secret).Password: http.StatusOK} {
		request, response := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
		request.SetBasicAuth(bus.ReaderUser, password)
		if n.Site().ServeHTTP(response, request); response.Code != want {
			t.Errorf("from %s: status %d, want %d", request.RemoteAddr, response.Code, want)
		}
	}
}

func TestReadOnlyCredentialsCanOnlyRead(t *testing.T) {
	n := startWithRecord(t, t.TempDir())
	reader, denied := bus.ReadOnly(secret), make(chan error, 1)
	if _, err := nats.Connect(n.Addr(), nats.UserInfo(bus.WriterUser, reader.Password), nats.Timeout(patience)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("the reader's password as the writer's: %v", err)
	}
	conn, err := nats.Connect(n.Addr(), nats.UserInfo(reader.User, reader.Password), nats.CustomInboxPrefix(reader.User), nats.Timeout(patience),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err }))
	check(t, err)
	defer conn.Close()
	encode := func(body map[string]any) []byte {
		data, err := bus.Encode(body)
		check(t, err)
		return data
	}
	ask := func(data []byte) (reply protocol.Reply) {
		message, err := conn.Request("journal.read.log", data, patience)
		check(t, err)
		check(t, bus.Decode(message.Data, &reply))
		return reply
	}

	purge := encode(map[string]any{"op": "purge", "from": 100, "application": "test"})
	for _, bad := range [][]byte{purge, []byte("garbage"), {0x93, 1, 0xc0, 0xdd, 0x7f, 0xff, 0xff, 0xff}} {
		if reply := ask(bad); reply.Refusal != protocol.Failed || reply.Detail == "" {
			t.Errorf("%q got %+v", bad, reply)
		}
	}
	check(t, conn.Publish("journal.write.log", purge))
	if err := <-denied; !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("publishing a write: %v", err)
	}
	if reply := ask(encode(map[string]any{"op": "read", "from": 2})); string(reply.Records) != "\x00\x00\x00\x05hello" {
		t.Errorf("a read got %+v", reply)
	}
}

// A reader's reads cannot pass for a daemon's, whatever it calls its inbox.
func TestReadersMayParkOnlySoManyReads(t *testing.T) {
	const parked = 256
	n, reader := startWithRecord(t, t.TempDir()), bus.ReadOnly(secret)
	conn, err := nats.Connect(n.Addr(), nats.UserInfo(reader.User, reader.Password), nats.Timeout(patience))
	check(t, err)
	defer conn.Close()
	inbox, err := conn.SubscribeSync("reader.inbox")
	check(t, err)
	read := func(replyTo string, id uint64) {
		data, err := bus.Encode(&protocol.Request{Op: protocol.OpRead, ID: id, From: 3, WaitMillis: patience.Milliseconds()})
		check(t, errors.Join(err, conn.PublishRequest("journal.read.log", replyTo, data)))
	}
	read(inbox.Subject, 1)
	for range parked - 1 {
		read("writer.guess.0", 2)
	}
	read(inbox.Subject, 3)
	message, err := inbox.NextMsg(patience)
	check(t, err)
	var reply protocol.Reply
	if check(t, bus.Decode(message.Data, &reply)); reply.ID != 3 {
		t.Errorf("the first answer is %+v, and not that of the read past the limit", reply)
	}
}
