package fsck_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const blockSize = 1024

type site struct {
	*minicluster.Cluster
	t *testing.T
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{minicluster.New(t, minicluster.Options{DataNodes: 1, Racks: []string{"/one"}, Settings: map[string]string{
		"dfs.namenode.fs-limits.min-block-size": "0", "dfs.replication": "1", "dfs.datanode.synconclose": "false",
	}}), t}
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// create writes a file of whole blocks and leaves it open.
func (s site) create(path string, blocks, replication int) (*client.Writer, []byte) {
	content := make([]byte, blocks*blockSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	w, err := s.Client().Create(s.t.Context(), path, client.CreateOptions{BlockSize: blockSize, Replication: replication})
	s.must(err)
	_, err = w.Write(content)
	s.must(err)
	return w, content
}

func (s site) write(path string, blocks, replication int) ([]client.Block, []byte) {
	w, content := s.create(path, blocks, replication)
	s.must(w.Close())
	located, err := s.Client().Blocks(s.t.Context(), path, 0, int64(len(content)))
	s.must(err)
	return located, content
}

// damage removes some blocks and shortens others while the DataNode is down.
func (s site) damage(remove, shorten []client.Block) {
	s.must(s.Stop("dn1"))
	files := map[string]string{}
	s.must(filepath.WalkDir(s.DataDir("dn1"), func(path string, _ fs.DirEntry, err error) error {
		files[filepath.Base(path)] = path
		return err
	}))
	for _, b := range remove {
		s.must(os.Remove(files[fmt.Sprint("blk_", b.ID)]))
		s.must(os.Remove(files[fmt.Sprintf("blk_%d_%d.meta", b.ID, b.Stamp)]))
	}
	for _, b := range shorten {
		s.must(os.Truncate(files[fmt.Sprint("blk_", b.ID)], blockSize/2))
	}
	s.must(s.Restart(s.t.Context(), "dn1"))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		stats, err := s.Client().BlockStats(s.t.Context())
		s.must(err)
		if status, _ := s.get("path=/absent&move=1"); int(stats.Missing) == len(remove)+len(shorten) && status == http.StatusOK {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("the damage was never reported: %+v", stats)
		}
	}
}

func (s site) get(query string, header ...string) (status int, body string) {
	if !strings.Contains(query, "ugi=") {
		query += "&ugi=" + url.QueryEscape(s.Client().User())
	}
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+s.Endpoints("nn1").HTTP+"/fsck?"+query, nil)
	s.must(err)
	for _, name := range header {
		request.Header.Set(name, "cross-site")
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(text)
}

// expect checks that the report holds each part, and ends with the last.
func (s site) expect(query string, parts ...string) string {
	s.t.Helper()
	_, report := s.get(query)
	for i, part := range parts {
		if !strings.Contains(report, part) || i == len(parts)-1 && !strings.HasSuffix(strings.TrimSpace(report), part) {
			s.t.Fatalf("fsck?%s lacks %q:\n%s", query, part, report)
		}
	}
	return report
}

func TestAHealthyTree(t *testing.T) {
	s := newSite(t)
	blocks, _ := s.write("/d/whole", 2, 1)
	s.write("/d/thin", 1, 3)
	s.write("/odd/a\nis CORRUPT\x1b", 0, 1)
	open, _ := s.create("/d/open", 0, 1)
	_, err := open.Write([]byte("x"))
	s.must(err)
	s.must(open.Sync())
	defer open.Close()

	s.expect("path=/d", "/d/thin:  Under replicated ", "Target Replicas is 3 but found 1 live", " Total size:\t3072 B", " Total files:\t2 (Files currently being written: 1)",
		" Total blocks (validated):\t3 (avg. block size 1024 B)", " Under-replicated blocks:\t1 (33.333332 %)", " Missing replicas:\t\t2 (40.0 %)",
		" Average block replication:\t1.0\n", "The filesystem under path '/d' is HEALTHY")
	node := blocks[1].Nodes[0].Addr()
	s.expect("path=/d/whole&files=1&blocks=1&locations=1", "/d/whole 2048 bytes, replicated: replication=1, 2 block(s):  OK\n",
		fmt.Sprintf(":blk_%d_%d len=1024 Live_repl=1  [DatanodeInfoWithStorage[%s,", blocks[1].ID, blocks[1].Stamp, node), "is HEALTHY")
	s.expect("path=/d/whole&files=1&blocks=1&racks=1&replicadetails=1", "[/one/"+node+"(LIVE)]", "is HEALTHY")
	s.expect("path=/d&openforwrite=1", "/d/open ", "1 block(s), OPENFORWRITE: ", " Total files:\t3\n", "is HEALTHY")
	s.expect("path=/d/open&openforwrite=1&files=1&blocks=1", "Under Construction Block:\n0. ", "Expected_repl=1", "is HEALTHY")
	s.expect("path=/odd&files=1", `/odd/a\nis CORRUPT\x1b 0 bytes`, "is HEALTHY")
	s.expect("path=/&listcorruptfileblocks=1", "has no CORRUPT files")
	s.expect("path=/nowhere", "Path '/nowhere' does not exist")
	s.expect(fmt.Sprintf("blockId=nonsense+blk_7+blk_%d", blocks[0].ID), "Incorrect blockId format: nonsense", "Block blk_7 does not exist",
		"Block belongs to: /d/whole\n", "No. of live Replica: 1\n", "/one is HEALTHY")
}

func TestWhatIsRefused(t *testing.T) {
	s := newSite(t)
	s.write("/private/file", 1, 1)
	s.must(s.Client().Chmod(t.Context(), "/private", 0o700))
	if report := s.expect("path=/&files=1&ugi=stranger", "Permission denied", "Fsck on path '/' FAILED"); strings.Contains(report, "/private/file") {
		t.Errorf("a stranger saw a private name:\n%s", report)
	}
	s.expect("path=/&listcorruptfileblocks=1&ugi=stranger", "\nAccess denied for user stranger", "FAILED")
	s.expect("blockId=blk_1073741825&ugi=stranger", "FAILED")
	for _, query := range []string{"storagepolicies=1", "listcorruptfileblocks=1&startblockafter=x"} {
		if status, text := s.get(query); status != http.StatusBadRequest {
			t.Errorf("%s: %d %s", query, status, text)
		}
	}
	if status, text := s.get("delete=1", "Sec-Fetch-Site"); status != http.StatusForbidden {
		t.Errorf("a deletion from a browser: %d %s", status, text)
	}
}

func TestACorruptFileIsReportedSalvagedAndDeleted(t *testing.T) {
	s := newSite(t)
	blocks, content := s.write("/d/file", 6, 1)
	s.write("/d/sound", 1, 1)
	s.damage(blocks[2:3], blocks[4:5])

	s.expect("path=/d", "/d/file: MISSING 1 blocks of total size 1024 B.", fmt.Sprint(" block blk_", blocks[4].ID), "Status: CORRUPT",
		"  CORRUPT FILES:\t1\n", " Missing blocks:\t\t1\n Corrupt blocks:\t\t1\n", "is CORRUPT")
	s.expect("path=/d&delete=1&ugi=stranger", "/d/file was left in place", "FAILED")
	s.expect("path=/d&move=1", "is CORRUPT")
	for i, want := range [][]byte{content[:2*blockSize], content[3*blockSize : 4*blockSize], content[5*blockSize:]} {
		if got, err := s.Client().ReadFile(t.Context(), fmt.Sprint("/lost+found/d/file/", i)); !bytes.Equal(got, want) {
			t.Errorf("piece %d has %d bytes: %v", i, len(got), err)
		}
	}
	s.expect("path=/d&move=1&delete=1", "/d/file was left in place", "FAILED") // The pieces are in the way.
	s.expect("path=/d&delete=1", "is CORRUPT")
	s.expect("path=/d&files=1", "/d/sound ", " Total files:\t1\n", "is HEALTHY")
}

func TestCorruptBlocksComeInPages(t *testing.T) {
	s := newSite(t)
	blocks, _ := s.write("/d/file", 101, 1)
	sibling, _ := s.write("/d2", 1, 1)
	s.damage(append(blocks, sibling...), nil)
	s.expect("path=/d/&listcorruptfileblocks=1", fmt.Sprintf("Cookie:\t100\nblk_%d\t1\t/d/file\n", blocks[0].ID), "has 100 CORRUPT files")
	s.expect("path=/d&listcorruptfileblocks=1&startblockafter=100", fmt.Sprintf("Cookie:\t102\nblk_%d\t", blocks[100].ID), "has 1 CORRUPT files")
	s.expect("path=/d&listcorruptfileblocks=1&startblockafter=102", "has no more CORRUPT files")
}
