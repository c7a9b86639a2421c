package webhdfs_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/minicluster"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
)

func TestStalledUploadsHoldOnlyTheirHostsShare(t *testing.T) {
	t.Parallel()
	a := start(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	a.want("PUT /file?op=CREATE", http.StatusCreated, "")
	a.host = a.cluster.Endpoints("dn1").HTTP
	await := func(text string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !bytes.Contains(a.call("GET /file?op=OPEN", nil).body, []byte(text)); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("a read never gave %q", text)
			}
		}
	}
	var stalled []io.Closer
	for i := range rest.MaxDataRequests {
		target, err := url.Parse(a.url(fmt.Sprint("/stalled", i), "op=CREATE"))
		a.must(err)
		conn, err := net.Dial("tcp", a.host)
		a.must(err)
		stalled = append(stalled, conn)
		_, err = io.WriteString(conn, "PUT "+target.RequestURI()+" HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\n")
		a.must(err)
	}
	await("one host may hold only 224 of the 256 WebHDFS requests")
	for _, conn := range stalled {
		a.must(conn.Close())
	}
	await("hello")
}

func TestADataNodeCallsNoNameNodeThatAURLNames(t *testing.T) {
	t.Parallel()
	a := start(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	decoy, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	a.must(err)
	var calls atomic.Int32
	go func() {
		for conn, err := decoy.Accept(); err == nil; conn, err = decoy.Accept() {
			calls.Add(1)
			_ = conn.Close()
		}
	}()
	defer decoy.Close()
	named := "&namenoderpcaddress=" + decoy.Addr().String()
	a.host = a.cluster.Endpoints("dn1").HTTP
	a.hop(http.MethodPut, a.url("/file", "op=CREATE"+named), []byte("hello"))
	a.hop(http.MethodPost, a.url("/file", "op=APPEND"+named), []byte("hello"))
	a.want("GET /file?op=GETFILECHECKSUM"+named, http.StatusOK, `{"FileChecksum": {"length": 28}}`)
	a.wantContent("GET /file?op=OPEN"+named, []byte("hellohello"))
	if status, err := a.cluster.Client().Stat(t.Context(), "/file"); err != nil || status.Size != 10 || calls.Load() != 0 {
		t.Errorf("the cluster has %d bytes, %v, and the named address got %d calls", status.Size, err, calls.Load())
	}
}
