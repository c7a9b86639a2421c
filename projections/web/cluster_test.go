package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

type problem struct {
	Severe bool
	Text   string
}

func awaitProblems(r reader, want ...problem) {
	r.t.Helper()
	eventually(r.t, func() string {
		if got := get[struct{ Problems []problem }](r, "/api/cluster").Problems; !slices.Equal(got, want) {
			return fmt.Sprintf("the problems are %v, want %v", got, want)
		}
		return ""
	})
}

func TestAnObserversPageServesFilesAndNamesWhatIsDown(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true, HA: true})
	r := superuserOf(t, cluster, "nn3")
	awaitProblems(r)
	r.want(http.StatusNoContent, "PUT /api/file", "through the active", "path", "/f")
	if got, _ := r.want(http.StatusOK, "GET /api/file", "", "path", "/f"); got != "through the active" {
		t.Errorf("read %q", got)
	}

	must(t, cluster.Stop("nn1", "nn2", "jn2"))
	awaitProblems(r,
		problem{false, "NameNode nn1 does not answer."}, problem{false, "NameNode nn2 does not answer."},
		problem{true, "No NameNode that answers is active."},
		problem{false, "JournalNode " + cluster.Endpoints("jn2").RPC + " does not answer."})
}

func TestTheEditStreamGivesEachEditOnceOrCountsIt(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true})
	files, r := cluster.Client(), superuserOf(t, cluster, "nn1")
	var news struct {
		Edits []struct {
			Txid                    uint64
			Op, Path, User, Context string
		}
		Skipped int
		Next    string
	}
	poll := func() { fill(r, &news, "/api/edits", "cursor", news.Next) }
	poll()
	r.want(http.StatusNoContent, "PUT /api/folder", "", "path", "/one")
	if poll(); len(news.Edits) != 1 || news.Skipped != 0 || news.Edits[0].Path != "/one" || news.Edits[0].User != r.user ||
		news.Edits[0].Context != "clientIp:127.0.0.1" {
		t.Errorf("after one edit: %+v", news)
	}
	if poll(); len(news.Edits) != 0 {
		t.Errorf("after none: %+v", news)
	}

	inParallel(t, pageRows+7, func(i int) error { return files.Mkdir(t.Context(), fmt.Sprint("/", i), 0o755) })
	if poll(); len(news.Edits) != pageRows || news.Skipped != 7 || fmt.Sprint(news.Edits[pageRows-1].Txid) != news.Next {
		t.Errorf("after a burst: %d edits, %d skipped, up to %s", len(news.Edits), news.Skipped, news.Next)
	}

	kept, err := files.RollEdits(t.Context())
	must(t, err)
	must(t, files.Mkdir(t.Context(), "/kept", 0o755))
	_, err = cluster.NameNode("nn1").Journal().Purge(t.Context(), journal.Txid(kept), 0)
	must(t, err)
	eventually(t, func() string {
		news.Next = ""
		if poll(); len(news.Edits) != 1 || news.Edits[0].Path != "/kept" {
			return fmt.Sprintf("after a purge: %d edits", len(news.Edits))
		}
		return ""
	})
}

func TestThePageIsServedUnderItsPolicy(t *testing.T) {
	t.Parallel()
	r := superuserOf(t, minicluster.New(t, minicluster.Options{MemoryDisks: true, DataNodes: 1}), "nn1")
	for path, kind := range map[string]string{"/": "text/html", "/assets/main.js": "text/javascript", "/assets/style.css": "text/css"} {
		_, header := r.want(http.StatusOK, "GET "+path, "")
		if !strings.HasPrefix(header.Get("Content-Type"), kind) || !strings.Contains(header.Get("Content-Security-Policy"), "script-src 'self';") {
			t.Errorf("%s comes with %v", path, header)
		}
	}
	r.want(http.StatusNotFound, "GET /assets/none.js", "")
}
