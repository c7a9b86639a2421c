package web_test

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const pageRows = 200

type listing struct {
	Entries []struct{ Name string }
	Blocks  []struct {
		Offset   int64
		Replicas []struct{ Address, Rack string }
	}
	Next string
}

// inParallel lets many edits share their syncs.
func inParallel(t *testing.T, times int, do func(i int) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(32)
	for i := range times {
		group.Go(func() error { return do(i) })
	}
	must(t, group.Wait())
}

// C2, and a stored page must only ever be a download.
func TestANameSurvivesUploadListingAndDownload(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true})
	r := superuserOf(t, cluster, "nn1")
	names := []string{"a+b", "a%2Fb", "a;b", " a b ", "a#b", "a?b", "a&b=1", "größe", `"<img src=x>".html`, "a\r\nb", strings.Repeat("n", 255)}
	for _, name := range names {
		content := "<html>" + name
		r.want(http.StatusNoContent, "PUT /api/file", content, "path", "/"+name)
		stored, err := cluster.Client().ReadFile(t.Context(), "/"+name)
		must(t, err)
		got, header := r.want(http.StatusOK, "GET /api/file", "", "path", "/"+name)
		disposition, parameters, err := mime.ParseMediaType(header.Get("Content-Disposition"))
		must(t, err)
		if string(stored) != content || got != content || disposition != "attachment" || parameters["filename"] != name ||
			header.Get("Content-Type") != "application/octet-stream" {
			t.Errorf("%q: stored %q, and got %q with %v", name, stored, got, header)
		}
	}
	var listed []string
	for _, entry := range get[listing](r, "/api/browse", "path", "/").Entries {
		listed = append(listed, entry.Name)
	}
	if slices.Sort(names); !slices.Equal(listed, names) {
		t.Errorf("listed %q, want %q", listed, names)
	}
}

func TestAReaderHasOnlyItsUsersRights(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true})
	files, root := cluster.Client(), superuserOf(t, cluster, "nn1")
	root.want(http.StatusNoContent, "PUT /api/folder", "", "path", "/ann")
	must(t, errors.Join(files.Chown(t.Context(), "/ann", "ann", ""), files.Chmod(t.Context(), "/ann", 0o700)))
	ann, nobody := root.as("ann"), root.as("")
	ann.want(http.StatusNoContent, "PUT /api/file", "private", "path", "/ann/diary")

	for _, call := range []string{
		"GET /api/browse", "GET /api/file", "GET /api/target", "PUT /api/file", "PUT /api/folder", "GET /api/open", "GET /api/edits",
	} {
		if said, _ := nobody.want(http.StatusForbidden, call, "", "path", "/ann/diary"); !strings.Contains(said, "dr.who") {
			t.Errorf("%s: the refusal %q does not name the user", call, said)
		}
	}
	if said, _ := nobody.want(http.StatusOK, "GET /api/cluster", ""); strings.Contains(said, "diary") {
		t.Errorf("the public figures name a path: %s", said)
	}
	ann.want(http.StatusConflict, "PUT /api/file", "other", "path", "/ann/diary")
	ann.want(http.StatusNotFound, "GET /api/browse", "", "path", "/ann/none")
	ann.want(http.StatusBadRequest, "GET /api/browse", "", "path", "ann")
	ann.want(http.StatusBadRequest, "GET /api/browse", "", "path", "/ann/diary", "cursor", "-1")
	root.want(http.StatusConflict, "GET /api/target", "", "path", "/ann")
	if got, _ := ann.want(http.StatusOK, "GET /api/file", "", "path", "/ann/diary"); got != "private" {
		t.Errorf("after the refusals the file holds %q", got)
	}
}

func TestABrokenUploadReplacesNothingAndLeavesNothing(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true})
	r := superuserOf(t, cluster, "nn1")
	r.want(http.StatusNoContent, "PUT /api/file", "old", "path", "/f")
	awaitEntries := func(want int) {
		eventually(t, func() string {
			if entries := get[listing](r, "/api/browse", "path", "/").Entries; len(entries) != want {
				return fmt.Sprintf("the folder holds %v, want %d entries", entries, want)
			}
			return ""
		})
	}

	body, sender := io.Pipe()
	var upload errgroup.Group
	upload.Go(func() error {
		response, err := http.DefaultClient.Do(r.request("PUT /api/file", body, "path", "/f", "overwrite", "true"))
		if err == nil {
			err = response.Body.Close()
		}
		return err
	})
	_, err := sender.Write(make([]byte, 1<<20))
	must(t, err)
	awaitEntries(2)
	sender.CloseWithError(io.ErrClosedPipe)
	if upload.Wait() == nil {
		t.Fatal("the upload did not break off")
	}
	awaitEntries(1)
	if got, _ := r.want(http.StatusOK, "GET /api/file", "", "path", "/f"); got != "old" {
		t.Errorf("the old file now holds %d bytes", len(got))
	}

	r.want(http.StatusNoContent, "PUT /api/file", "new", "path", "/f", "overwrite", "true")
	if got, _ := r.want(http.StatusOK, "GET /api/file", "", "path", "/f"); got != "new" {
		t.Errorf("after a whole upload the file holds %q", got)
	}
}

func TestStalledUploadsHoldOnlyTheirHostsShare(t *testing.T) {
	t.Parallel()
	r := superuserOf(t, minicluster.New(t, minicluster.Options{MemoryDisks: true, DataNodes: 1}), "nn1")
	browse := func() (int, string) {
		status, said, _ := r.do("GET /api/browse", "", "path", "/")
		return status, said
	}
	var stalled []net.Conn
	eventually(t, func() string {
		if status, said := browse(); status == http.StatusTooManyRequests && strings.Contains(said, "56 of the 64") {
			return ""
		}
		for range 8 {
			conn, err := net.Dial("tcp", r.host)
			must(t, err)
			stalled = append(stalled, conn)
			_, err = fmt.Fprintf(conn, "PUT /api/file?path=/f&user.name=%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\n", r.user)
			must(t, err)
		}
		if len(stalled) > 2000 {
			t.Fatal("stalled uploads meet no limit")
		}
		return "there is still room"
	})
	r.want(http.StatusOK, "GET /api/cluster", "")
	for _, conn := range stalled {
		must(t, conn.Close())
	}
	eventually(t, func() string {
		if status, said := browse(); status != http.StatusOK {
			return said
		}
		return ""
	})
}

func TestLongListsComeInPages(t *testing.T) {
	t.Parallel()
	const total, blockSize = pageRows + 3, 512
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true, DataNodes: 1, Racks: []string{"/a"}, Settings: map[string]string{
		"dfs.namenode.fs-limits.min-block-size": "512", "dfs.replication": "1", "dfs.ls.limit": "70",
	}})
	files, r := cluster.Client(), superuserOf(t, cluster, "nn1")
	big, err := files.Create(t.Context(), "/big", client.CreateOptions{BlockSize: blockSize})
	must(t, err)
	_, err = big.Write(make([]byte, total*blockSize))
	must(t, errors.Join(err, big.Close()))
	inParallel(t, total, func(i int) error {
		_, err := files.Create(t.Context(), fmt.Sprintf("/many/%03d", i), client.CreateOptions{})
		return err
	})

	first := get[listing](r, "/api/browse", "path", "/many")
	rest := get[listing](r, "/api/browse", "path", "/many", "cursor", first.Next)
	if len(first.Entries) != pageRows || len(rest.Entries) != 3 || rest.Entries[0].Name != "200" || rest.Next != "" {
		t.Errorf("%d entries, and then %+v", len(first.Entries), rest)
	}

	first = get[listing](r, "/api/browse", "path", "/big")
	rest = get[listing](r, "/api/browse", "path", "/big", "cursor", first.Next)
	if len(first.Blocks) != pageRows || len(rest.Blocks) != 3 || rest.Blocks[0].Offset != pageRows*blockSize || rest.Next != "" ||
		rest.Blocks[0].Replicas[0].Rack != "/a" {
		t.Errorf("%d blocks, and then %+v", len(first.Blocks), rest)
	}

	type openFiles struct {
		Files []struct{ Path string }
		Next  string
	}
	open := get[openFiles](r, "/api/open")
	more := get[openFiles](r, "/api/open", "cursor", open.Next)
	distinct := map[string]bool{}
	for _, file := range slices.Concat(open.Files, more.Files) {
		distinct[file.Path] = true
	}
	if len(open.Files) != pageRows || len(more.Files) != 3 || len(distinct) != total || more.Next != "" {
		t.Errorf("%d open files, and then %+v; %d differ", len(open.Files), more, len(distinct))
	}
}
