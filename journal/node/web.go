package node

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	headerPatience = 10 * time.Second
	idlePatience   = time.Minute
)

func (n *Node) startWeb() error {
	if n.options.HTTPAddress == "" {
		return nil
	}
	listener, err := net.Listen("tcp", n.options.HTTPAddress)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", n.serveStatus)
	mux.HandleFunc("GET /status", n.serveStatus)
	mux.HandleFunc("GET /logs/{log}/{file}", n.serveSegment)
	n.web = &http.Server{Handler: mux, ReadHeaderTimeout: headerPatience, IdleTimeout: idlePatience}
	n.webAddr = listener.Addr().String()
	n.work.Go(func() { _ = n.web.Serve(listener) }) // It ends only by Close.
	return nil
}

type logStatus struct {
	Error         string          `json:"error,omitempty"`
	Application   string          `json:"application"`
	Voting        bool            `json:"voting"`
	PromisedEpoch segment.Epoch   `json:"promisedEpoch"`
	WriterEpoch   segment.Epoch   `json:"writerEpoch"`
	First         segment.Txid    `json:"first"`
	Committed     segment.Txid    `json:"committed"`
	Segments      []segmentStatus `json:"segments"`
}

type segmentStatus struct {
	protocol.File
	URL string `json:"url,omitempty"`
}

func (n *Node) serveStatus(w http.ResponseWriter, _ *http.Request) {
	logs := map[string]logStatus{}
	for _, name := range n.host.Logs() {
		logs[name] = n.status(name)
	}
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(map[string]any{"logs": logs}) // Only the caller can be gone.
}

func (n *Node) status(name string) logStatus {
	reply, err := protocol.ListFiles(func(request protocol.Request) (*protocol.Reply, error) {
		out := n.host.Handle(n.options.Clock.Now(), member.Call{Log: name, ReplyTo: "web", Request: &request})
		return &out.Answers[0].Reply, nil
	})
	if err != nil {
		return logStatus{Error: err.Error()}
	}
	status := logStatus{
		Application: reply.State.Meta.Application, Voting: reply.State.Voting, PromisedEpoch: reply.Promised,
		WriterEpoch: reply.State.WriterEpoch, First: reply.First, Committed: reply.Committed, Segments: []segmentStatus{},
	}
	for _, file := range reply.State.Files {
		entry := segmentStatus{File: file}
		if file.Finalized {
			entry.URL = "/logs/" + name + "/" + segment.FinalName(file.First, file.Last)
		}
		status.Segments = append(status.Segments, entry)
	}
	return status
}

// mayRead admits the read-only credentials, and callers on this machine that
// name it by a loopback address: a web page from elsewhere cannot.
func (n *Node) mayRead(r *http.Request) bool {
	loopback := func(address string) bool {
		parsed, err := netip.ParseAddrPort(address)
		return err == nil && parsed.Addr().IsLoopback() || strings.HasPrefix(address, "localhost:")
	}
	want := bus.ReadOnly(n.options.Secret)
	user, password, _ := r.BasicAuth()
	return loopback(r.RemoteAddr) && loopback(r.Host) ||
		user == want.User && subtle.ConstantTimeCompare([]byte(password), []byte(want.Password)) == 1
}

func (n *Node) serveSegment(w http.ResponseWriter, r *http.Request) {
	if !n.mayRead(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="tuskfs journal"`)
		http.Error(w, "from another machine, a download needs the bus's read-only credentials", http.StatusUnauthorized)
		return
	}
	file, err := n.host.OpenSegment(r.PathValue("log"), r.PathValue("file"))
	var size int64
	if err == nil {
		defer file.Close()
		size, err = file.Size()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "no such finalized segment; /status lists them", http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(file, 0, size))
	}
}
