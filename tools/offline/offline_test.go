package offline_test

import (
	"bufio"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/segment"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/admin"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/tools/offline"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A terminal runs commands on the site files of one folder.
type terminal struct {
	*testing.T
	confDir string
}

func (term terminal) start(ctx context.Context, stdout, stderr io.Writer, command string, args ...string) int {
	commands := slices.Concat(offline.Commands(), dfs.Commands(), admin.Commands())
	return cli.Main(ctx, commands, slices.Concat([]string{command, "--config", term.confDir}, args), strings.NewReader(""), stdout, stderr)
}

func (term terminal) run(command string, args ...string) string {
	term.Helper()
	var stdout, stderr strings.Builder
	if status := term.start(term.Context(), &stdout, &stderr, command, args...); status != 0 {
		term.Fatalf("%s %q: status %d: %s", command, args, status, &stderr)
	}
	return stdout.String()
}

func (term terminal) refuses(cause, command string, args ...string) {
	term.Helper()
	var stderr strings.Builder
	if status := term.start(term.Context(), io.Discard, &stderr, command, args...); status == 0 || !strings.Contains(stderr.String(), cause) {
		term.Errorf("%s %q: want a failure that says %q, got status %d: %s", command, args, cause, status, &stderr)
	}
}

func wantMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("want %q in:\n%s", pattern, text)
		}
	}
}

// sameRecords compares in any order, apart from what differs from run to run.
func sameRecords(t *testing.T, got, golden, record, varying string) {
	t.Helper()
	records := func(text string) []string {
		text = regexp.MustCompile(varying).ReplaceAllString(text, "$1")
		return slices.Sorted(slices.Values(regexp.MustCompile(record).FindAllString(text, -1)))
	}
	want := records(string(must(os.ReadFile(golden))))
	if diff := cmp.Diff(want, records(got)); diff != "" || len(want) < 14 {
		t.Errorf("differs from Apache's %d records (-apache +ours):\n%s", len(want), diff)
	}
}

// The files testdata/apache.* are what the viewer of Apache HDFS 3.5.0 printed, after the scenario had run there.
func TestViewersOnARealCluster(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "root")
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, Settings: map[string]string{
		"dfs.replication": "3", "dfs.namenode.fs-limits.min-block-size": "0", "dfs.image.compress": "true",
	}})
	term, dir := terminal{t, cluster.ConfDir()}, t.TempDir()
	data, image := filepath.Join(dir, "data"), filepath.Join(dir, "image")
	ok(t, os.WriteFile(data, make([]byte, 2500), 0o600))
	for line := range strings.Lines(string(must(os.ReadFile("testdata/scenario.txt")))) {
		words := strings.Fields(line)
		for i, word := range words {
			words[i] = strings.ReplaceAll(must(strconv.Unquote(`"`+strings.ReplaceAll(word, `"`, `\"`)+`"`)), "DATA", data)
		}
		term.run(words[0], words[1:]...)
	}
	term.run("dfsadmin", "-fetchImage", image)

	t.Run("Delimited", func(t *testing.T) {
		term := terminal{t, dir}
		sameRecords(t, term.run("oiv", "-i", image, "-p", "Delimited", "-sp", "-ec"), "testdata/apache.tsv", `.+`, `(\t)\d{4}-\d\d-\d\d \d\d:\d\d`)
		wantMatch(t, term.run("oiv", "-i", image, "-p", "delimited", "-delimiter", "-"), `^"/a/three-blocks"-3-`)
	})
	t.Run("XML", func(t *testing.T) {
		output := filepath.Join(dir, "image.xml")
		terminal{t, dir}.run("oiv", "--inputFile", image, "-p", "XML", "-o", output)
		text := string(must(os.ReadFile(output)))
		sameRecords(t, text, "testdata/apache.xml", `(?s)<inode>.*?</inode>`, `(<(?:id|mtime|atime|genstamp)>)\d+`)
		var parsed struct {
			Inodes   int   `xml:"INodeSection>numInodes"`
			Children []int `xml:"INodeDirectorySection>directory>child"`
		}
		if err := xml.Unmarshal([]byte(text), &parsed); err != nil || parsed.Inodes != 14 || len(parsed.Children) != 13 {
			t.Errorf("parsed %+v, %v", parsed, err)
		}
	})
	t.Run("FileDistribution", func(t *testing.T) {
		term := terminal{t, dir}
		wantMatch(t, term.run("oiv", "-i", image, "-p", "FileDistribution", "-step", "1024"),
			`\ASize\tNumFiles\n0\t6\n2048\t1\n3072\t2\ntotalFiles = 9\ntotalDirectories = 5\ntotalBlocks = 6\ntotalSpace = 18644\nmaxFileSize = 2500\n\z`)
		wantMatch(t, term.run("oiv", "-i", image, "-p", "FileDistribution", "-step", "1024", "-maxSize", "2048", "-format"),
			`^\[0 B, 0 B\]\t6\n\(1 KB, 2.44 KB\]\t3$`)
	})
	t.Run("Web", func(t *testing.T) { testWeb(terminal{t, dir}, image) })
	t.Run("bad input", func(t *testing.T) {
		term, whole, kept := terminal{t, dir}, must(os.ReadFile(image)), filepath.Join(dir, "kept")
		ok(t, os.WriteFile(kept, []byte("kept"), 0o600))
		for cause, content := range map[string]string{"corrupt image": string(whole[:len(whole)-20]), "Apache HDFS": "HDFSIMG1....", "empty": ""} {
			ok(t, os.WriteFile(data, []byte(content), 0o600))
			term.refuses(cause, "oiv", "-i", data, "-p", "XML", "-o", kept)
			term.refuses("not a segment", "oev", "-i", data, "-o", kept)
		}
		term.refuses("is the input", "oiv", "-i", image, "-p", "XML", "-o", image)
		term.refuses("unsupported", "oiv", "-i", image, "-p", "ReverseXML", "-o", kept)
		term.refuses("negative", "oiv", "-i", image, "-p", "FileDistribution", "-step", "-1")
		if got := string(must(os.ReadFile(kept))); got != "kept" {
			t.Errorf("a refused run left %q in its output file", got)
		}
	})
	t.Run("snapshots", func(t *testing.T) {
		term, image := terminal{t, cluster.ConfDir()}, filepath.Join(dir, "later")
		for _, line := range []string{"dfsadmin -safemode leave", "dfsadmin -allowSnapshot /quota", "dfs -createSnapshot /quota monday",
			"dfs -rm -skipTrash /quota/moved", "dfsadmin -saveNamespace"} {
			term.run(strings.Fields(line)[0], strings.Fields(line)[1:]...)
		}
		term.run("dfsadmin", "-fetchImage", image)
		text := term.run("oiv", "-i", image, "-p", "XML")
		wantMatch(t, text, `<snapshotCounter>1</snapshotCounter><numSnapshots>1<`, `<snapshot><id>0</id><root><id>\d+</id><type>DIRECTORY</type><name>monday<`, `<numInodes>13<`)
		if inodes := strings.Count(text, "<inode>"); inodes != 13 {
			t.Errorf("it lists %d inodes", inodes)
		}
		wantMatch(t, term.run("oev", "-i", finalized(cluster, 1)), `OP_ALLOW_SNAPSHOT`, `<SNAPSHOTROOT>/quota</SNAPSHOTROOT>\s+<SNAPSHOTNAME>monday<`)
	})
	t.Run("oev", func(t *testing.T) {
		term := terminal{t, dir}
		edits := finalized(cluster, 0)
		wantMatch(t, term.run("oev", "-i", edits, "-p", "stats"), `^    OP_ADD {25}\(  0\): 9$`, `OP_SET_ACL +\( 40\): 2$`, `OP_APPEND +\( 47\): 0$`)
		text := term.run("oev", "-i", edits)
		wantMatch(t, text, `^    <OPCODE>OP_DELETE</OPCODE>\n    <DATA>\n      <TXID>\d+</TXID>\n      <PATH>/tmp/gone</PATH>`,
			`<SRC>/tmp/cut</SRC>\s+<DST>/quota/moved</DST>`, `<VALUE>0xff00<`, `<NEWLENGTH>2048<`, `<CALLER>\s+<USER>root<`)
		var parsed struct {
			Txids []int `xml:"RECORD>DATA>TXID"`
		}
		if err := xml.Unmarshal([]byte(text), &parsed); err != nil || !strings.HasSuffix(edits, fmt.Sprintf("-%019d", len(parsed.Txids))) {
			t.Errorf("parsed %d records of %s, %v", len(parsed.Txids), edits, err)
		}
	})
}

// finalized returns the log's nth segment, which a majority of the members has.
func finalized(cluster *minicluster.Cluster, n int) (path string) {
	paths := map[string]string{}
	for _, member := range []string{"jn1", "jn2", "jn3"} {
		for _, found := range must(filepath.Glob(filepath.Join(cluster.DataDir(member), "*", "current", "edits_0*[0-9]"))) {
			paths[filepath.Base(found)] = found
		}
	}
	return paths[slices.Sorted(maps.Keys(paths))[n]]
}

func testWeb(term terminal, image string) {
	ctx, cancel := context.WithCancel(term.Context())
	defer cancel()
	stdout, toStdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer toStdout.Close()
		status <- term.start(ctx, toStdout, term.Output(), "oiv", "-i", image, "-addr", "127.0.0.1:0")
	}()
	address := regexp.MustCompile(`127[^/]+`).FindString(must(bufio.NewReader(stdout).ReadString('\n')))
	for request, want := range map[string]string{
		"/a/three-blocks?op=GETFILESTATUS":                        `^200.*"aclBit":true.*"length":2500.*"type":"FILE"`,
		"/?op=LISTSTATUS":                                         `(?s)^200.*"pathSuffix":"a".*,{.*"pathSuffix":"tmp","permission":"1777".*\]}}`,
		"/quota?op=GETCONTENTSUMMARY":                             `"fileCount":1,"length":2048,"quota":10,"spaceConsumed":6144`,
		"/a/b?op=GETACLSTATUS":                                    `"default:group:ops:rwx"`,
		"/a/b?op=LISTXATTRS":                                      `trusted\.bytes`,
		"/a/b?op=GETXATTRS&xattr.name=trusted.bytes&encoding=hex": `"value":"0xff00"`,
		"/a/b?op=GETXATTRS&xattr.name=user.none":                  `^403`,
		"/tmp/gone?op=GETFILESTATUS":                              `^404.*FileNotFoundException`,
		"/a/three-blocks?op=OPEN":                                 `^400.*unsupported`,
	} {
		response, err := http.Get("http://" + address + "/webhdfs/v1" + request)
		ok(term, err)
		wantMatch(term.T, fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body)))), want)
		ok(term, response.Body.Close())
	}
	if cancel(); <-status != 0 {
		term.Error("Ctrl-C is a failure")
	}
}

func TestOevGoesPastAnEditOnlyWhenAsked(t *testing.T) {
	term := terminal{t, t.TempDir()}
	path := filepath.Join(term.confDir, segment.OpenName(1))
	writer := must(segment.Create(disk.OS{}, path, segment.Header{First: 1}))
	own := (&edit.Edit{Op: &edit.RaiseFloors{Block: 7, Stamp: 8}}).Encode(nil)
	ok(t, writer.Append(segment.Packed{}.Append(segment.Record{Data: []byte("no edit")}).Append(segment.Record{Data: own}), 0))
	ok(t, writer.Close())
	term.refuses("txid 1", "oev", "-i", path)
	wantMatch(t, term.run("oev", "-i", path, "-r"), `<OPCODE>OP_RAISE_FLOORS<`, `<STAMP>8<`, `</EDITS>\n\z`)
}

func TestHistoryShowsATreeJustBeforeItsDeletion(t *testing.T) {
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	term, c := terminal{t, cluster.ConfDir()}, cluster.Client()
	ok(t, c.WriteFile(t.Context(), "/tree/sub/file\x1b[2J", []byte("12345")))
	term.run("dfsadmin", "-saveNamespace")
	ok(t, c.Chown(t.Context(), "/tree/sub", "ann", ""))
	txid, moment := fmt.Sprint(must(c.RollEdits(t.Context()))-1), time.Now()
	for time.Now().UnixMilli() == moment.UnixMilli() { // Edits are timed in milliseconds.
		time.Sleep(time.Millisecond)
	}
	ok(t, c.RemoveAll(t.Context(), "/tree"))
	for range 3 { // More than are retained for restarts.
		ok(t, c.Chmod(t.Context(), "/", 0o750))
		ok(t, c.Chmod(t.Context(), "/", 0o755))
		term.run("dfsadmin", "-saveNamespace")
	}

	for _, at := range []string{txid, moment.Format(time.RFC3339Nano)} {
		wantMatch(t, term.run("history", "ls", "--at", at, "-R", "/tree"),
			`\Adrwxr-xr-x   - ann .* /tree/sub\n-rw-r--r--   1 .* 5 .* "/tree/sub/file\\x1b\[2J"\n\z`)
	}
	wantMatch(t, term.run("history", "ls", "/", "--at", txid), `\A.* /tree\n\z`)
	wantMatch(t, term.run("history", "stat", "--at", txid, "/tree/sub"), `Owner: +ann$`, `Entries: +1$`)
	term.refuses("does not exist", "history", "ls", "--at", time.Now().Format(time.RFC3339Nano), "/tree")
	term.refuses("the oldest kept is txid 0", "history", "ls", "--at", "48h", "/")
	term.refuses("has not happened", "history", "ls", "--at", "99999", "/")
	term.refuses("is no time", "history", "ls", "--at", "yesterday", "/")
	term.refuses("--at", "history", "ls", "/")
}
