package web

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	// failoverPatience is how long a reader waits for an active NameNode.
	failoverPatience = 15 * time.Second
	// maxVisits is how many requests on paths are served at once. An upload holds about 5 MiB of the NameNode's memory.
	maxVisits = 64
)

var errBusy = errors.New("try again later")

// A visit is a request on one path. It goes through an ordinary client of all the NameNodes, so it has its user's
// rights and no more, and works on a standby's page too.
type visit struct {
	*http.Request
	path  string
	files *client.Client
}

func (s *site) onPath(serve func(http.ResponseWriter, *visit) error) handler {
	nameNodes := []string{s.node.RPC}
	for _, peer := range s.Peers {
		nameNodes = append(nameNodes, peer.RPC)
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		name := r.URL.Query().Get("path")
		if !path.IsAbs(name) {
			return fmt.Errorf("%w: the path %.100q does not start with a slash", fs.ErrInvalid, name)
		}
		place := s.visits.Of(port.Caller(r))
		if err := place.Take(1); err != nil {
			return fmt.Errorf("%w: %w", errBusy, err)
		}
		defer place.Give(1)
		files, err := client.New(client.Options{
			NameNodes: nameNodes, User: s.userName(r), CallerContext: "clientIp:" + port.Caller(r).String(), RetryFor: failoverPatience,
		})
		if err != nil {
			return err
		}
		defer files.Close()
		return serve(w, &visit{Request: r, path: path.Clean(name), files: files})
	}
}

type entry struct {
	Path        string    `json:"path"`
	Name        string    `json:"name"`
	Folder      bool      `json:"folder"`
	Size        int64     `json:"size"`
	Children    int       `json:"children"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"blockSize"`
	Owner       string    `json:"owner"`
	Group       string    `json:"group"`
	Mode        string    `json:"mode"`
	Modified    time.Time `json:"modified"`
}

func entryOf(s client.FileStatus) entry {
	return entry{
		Path: s.Path, Name: s.Name(), Folder: s.IsDir, Size: s.Size, Children: s.Children, Replication: s.Replication,
		BlockSize: s.BlockSize, Owner: s.Owner, Group: s.Group, Mode: s.Perm.Symbolic(), Modified: s.ModTime,
	}
}

type block struct {
	Name     string    `json:"name"`
	Offset   int64     `json:"offset"`
	Size     int64     `json:"size"`
	Corrupt  bool      `json:"corrupt"`
	Replicas []replica `json:"replicas"`
}

type replica struct {
	Address string `json:"address"`
	Rack    string `json:"rack"`
}

// A listing is a page of a folder's entries, or of a file's blocks.
type listing struct {
	Entry   entry   `json:"entry"`
	Entries []entry `json:"entries,omitempty"`
	Blocks  []block `json:"blocks,omitempty"`
	Next    string  `json:"next,omitempty"` // The next page's cursor: a name, or an offset.
}

func browse(w http.ResponseWriter, v *visit) error {
	status, err := v.files.Stat(v.Context(), v.path)
	if err != nil {
		return err
	}
	page := listing{Entry: entryOf(status)}
	if status.IsDir {
		err = page.addEntries(v)
	} else {
		err = page.addBlocks(v)
	}
	if err != nil {
		return err
	}
	return reply(w, page)
}

func (l *listing) addEntries(v *visit) error {
	for status, err := range v.files.ListAfter(v.Context(), v.path, v.URL.Query().Get("cursor")) {
		if err != nil {
			return err
		}
		if len(l.Entries) == pageRows {
			l.Next = l.Entries[pageRows-1].Name
			break
		}
		l.Entries = append(l.Entries, entryOf(status))
	}
	return nil
}

func (l *listing) addBlocks(v *visit) error {
	cursor, err := numericCursor(v.Request)
	if err != nil {
		return err
	}
	// The range reaches one block past the page, to learn whether there is another.
	offset := int64(cursor)
	length := min(l.Entry.BlockSize, (math.MaxInt64-offset)/(pageRows+1)) * (pageRows + 1)
	located, err := v.files.Blocks(v.Context(), v.path, offset, length)
	if len(located) > pageRows {
		located, l.Next = located[:pageRows], strconv.FormatInt(located[pageRows].Offset, 10)
	}
	for _, b := range located {
		shown := block{Name: fmt.Sprintf("blk_%d_%d", b.ID, b.Stamp), Offset: b.Offset, Size: b.Size, Corrupt: b.Corrupt, Replicas: []replica{}}
		for _, node := range b.Nodes {
			shown.Replicas = append(shown.Replicas, replica{Address: node.Addr(), Rack: node.Rack})
		}
		l.Blocks = append(l.Blocks, shown)
	}
	return err
}

func makeFolder(w http.ResponseWriter, v *visit) error {
	return done(w, v.files.MkdirAll(v.Context(), v.path, 0o777))
}

// done answers a change with no body, unless it failed.
func done(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
