package node

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/journal/segment"
)

func (n *Node) startWeb() (err error) {
	if n.site, err = n.options.Guard.OpenSite("the JournalNode", n.options.Web); err != nil {
		return err
	}
	n.site.Handle("GET /{$}", http.HandlerFunc(n.serveStatus))
	n.site.Handle("GET /status", http.HandlerFunc(n.serveStatus))
	n.site.Handle("GET /logs/{log}/{file}", http.HandlerFunc(n.serveSegment))
	n.site.Serve()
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

func (n *Node) serveSegment(w http.ResponseWriter, r *http.Request) {
	if reader := bus.ReadOnly(n.options.Secret); !port.Authorize(w, r, reader.User, reader.Password) {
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
