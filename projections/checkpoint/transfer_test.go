package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/image"
)

func fetch(ctx context.Context, address string, timeout time.Duration) (name string, data []byte, err error) {
	var body bytes.Buffer
	err = NameNodes{Timeout: timeout}.Download(ctx, address, func(offered string, write func(io.Writer) error) error {
		name = offered
		return write(&body)
	})
	return name, body.Bytes(), err
}

func TestDownloadGivesTheNewestGoodImage(t *testing.T) {
	active := newGroup(t, startJournal(t), 1)[0]
	active.write(2).save()
	want := must(disk.ReadFile(active.disk, "/a/current/"+imageName(3)))
	active.flip("/b/current/" + imageName(3))
	if _, _, err := fetch(t.Context(), active.options.Self, time.Minute); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("a rotten image was sent to its end: %v", err)
	}
	name, got, err := fetch(t.Context(), active.options.Self, time.Minute)
	if err != nil || name != imageName(3) || !bytes.Equal(got, want) {
		t.Fatalf("the second try gave %s, %d bytes and %v", name, len(got), err)
	}
	active.check().wantWholeImages()
}

func TestDownloadDistrustsTheSender(t *testing.T) {
	t.Parallel()
	for want, serve := range map[string]http.HandlerFunc{
		"not the name of an image": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(nameHeader, "../"+imageName(1)) },
		"MD5 digest": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(nameHeader, imageName(1))
			w.Header().Set(digestHeader, "d41d8cd98f00b204e9800998ecf8427e")
			must(io.WriteString(w, "more than nothing"))
		},
		"302": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
		"dfs.image.transfer.timeout": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set(nameHeader, imageName(1))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	} {
		server, timeout := httptest.NewServer(serve), time.Minute
		if want == "dfs.image.transfer.timeout" {
			timeout = 50 * time.Millisecond
		}
		_, _, err := fetch(t.Context(), server.Listener.Addr().String(), timeout)
		server.Close()
		wantError(t, err, want)
	}
}

func TestOnlyANameNodeWithTheSecretIsBelieved(t *testing.T) {
	active := newGroup(t, startJournal(t), 1)[0]
	from := active.options.peers()
	from.Addresses = []string{active.options.Self}
	must(from.survey(t.Context()))
	if err := from.image(t.Context(), active.options.Self, 0, false)(io.Discard); err != nil {
		t.Fatal(err)
	}
	from.Secret = []byte("that of another cluster")
	peers, err := from.survey(t.Context())
	if wantError(t, err, "another secret"); len(peers) > 0 {
		t.Errorf("believed %v", peers)
	}
	var received bytes.Buffer
	if wantError(t, from.image(t.Context(), active.options.Self, 0, false)(&received), "another secret"); received.Len() > 0 {
		t.Errorf("took %d bytes", received.Len())
	}
}

// At a byte a second, a download cannot end before its deadline. Seeding has a throttle of its own.
func TestThrottlesAreSeparate(t *testing.T) {
	nodes := newGroup(t, startJournal(t), 2)
	active, standby := nodes[0], nodes[1]
	active.stop()
	standby.stop()
	active.options.Bandwidth = 1
	active.mustStart()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, _, err := fetch(ctx, active.options.Self, time.Minute); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a throttled download gave %v", err)
	}
	if _, err := Bootstrap(t.Context(), standby.options, false); !errors.Is(err, ErrHoldsData) {
		t.Fatalf("bootstrapping a populated folder gave %v", err)
	}
	must(Bootstrap(t.Context(), standby.options, true))
	standby.mustStart().wantState(active.View())
}

func TestHandlerRefusesWhatItDoesNotServe(t *testing.T) {
	n := newActive(t, startJournal(t))
	for _, c := range []struct {
		method, query string
		want          int
	}{
		{http.MethodPost, "roll=1", http.StatusForbidden},
		{http.MethodGet, "roll=1", http.StatusBadRequest},
		{http.MethodPut, "putimage=1&txid=9", http.StatusBadRequest},
		{http.MethodGet, "getimage=1&txid=9", http.StatusNotFound},
		{http.MethodGet, "getimage=1&txid=../VERSION", http.StatusNotFound},
	} {
		response := httptest.NewRecorder()
		n.service.Load().ServeHTTP(response, httptest.NewRequest(c.method, Path+"?"+c.query, nil))
		if response.Code != c.want {
			t.Errorf("%s %s: status %d, want %d", c.method, c.query, response.Code, c.want)
		}
	}
}

// J4: what a peer sends is checked like any image, and a bad one does not count against the folder.
func TestBadSourceLeavesNothingBehind(t *testing.T) {
	n := newActive(t, startJournal(t))
	stranger := Identity{ClusterID: "CID-other", PoolID: "BP-1"}
	wantError(t, n.storage.add(9, viewSource(t.Context(), stranger.header(image.None), emptyView)), "CID-other")
	wantError(t, n.storage.add(9, func(io.Writer) error { return io.ErrUnexpectedEOF }), "unexpected EOF")
	wantError(t, n.storage.add(9, n.shelf("/a").source(0)), "holds txid 0")
	wantError(t, n.storage.add(9, func(w io.Writer) error {
		_, err := w.Write(must(disk.ReadFile(n.disk, "/a/current/"+imageName(0)))[:60])
		return err
	}), "corrupt image")
	n.wantImages(0)
	if failed := n.service.Load().Status().FailedFolders; failed != nil {
		t.Fatalf("%v counts as failed", failed)
	}
}

func TestDownloadsPastTheLimitAreRefused(t *testing.T) {
	active := newGroup(t, startJournal(t), 1)[0]
	own := active.service.Load().downloads.Of(netip.MustParseAddrPort(active.options.Self).Addr())
	ok(t, own.Take(maxDownloads-1))
	_, _, err := fetch(t.Context(), active.options.Self, time.Minute)
	wantError(t, err, "503", "one host may hold only 7 of the 8")
	own.Give(1)
	_, _, err = fetch(t.Context(), active.options.Self, time.Minute)
	ok(t, err)
}
