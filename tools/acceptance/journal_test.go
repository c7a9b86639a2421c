package acceptance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// A sharedLog is a log on three JournalNode processes, used through `tuskfs journal`.
type sharedLog struct {
	*testcluster.Cluster
	t   *testing.T
	uri string
}

func newSharedLog(t *testing.T) sharedLog {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{JournalOnly: true})
	l := sharedLog{c, t, c.JournalURI("events")}
	l.run("create").Must(t)
	return l
}

func (l sharedLog) run(verb string, flags ...string) testcluster.Result {
	return l.Run(append([]string{"journal", verb, l.uri}, flags...)...)
}

func (l sharedLog) appendText(text string) testcluster.Result {
	command := l.Command("journal", "append", l.uri)
	command.Stdin = strings.NewReader(text)
	return testcluster.Run(l.t, command)
}

// startAppend gives a running `append`, and a function that types a line into it.
func (l sharedLog) startAppend() (*testcluster.Process, func(line string)) {
	command := l.Command("journal", "append", l.uri, "-D", "dfs.qjournal.write-txns.timeout.ms=180000")
	input, err := command.StdinPipe()
	if err != nil {
		l.t.Fatal(err)
	}
	return testcluster.Spawn(l.t, command), func(line string) {
		if _, err := io.WriteString(input, line+"\n"); err != nil {
			l.t.Fatal(err)
		}
	}
}

func (l sharedLog) status() (status journal.Status) {
	if err := json.Unmarshal([]byte(l.run("status", "--json").Must(l.t)), &status); err != nil {
		l.t.Fatal(err)
	}
	return status
}

// awaitWhole waits until every member votes, and holds every record undamaged.
func (l sharedLog) awaitWhole() {
	testcluster.Eventually(l.t, func() error {
		for _, member := range l.status().Members {
			if !member.Voting || member.Lag > 0 {
				return fmt.Errorf("%+v", member)
			}
		}
		if result := l.run("verify"); result.Status != 0 {
			return errors.New(result.String())
		}
		return nil
	})
}

// awaitTxids waits until `append` has printed n txids.
func awaitTxids(t *testing.T, writer *testcluster.Process, n int) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		exited := writer.Exited()
		if printed := strings.Count(writer.Stdout(), "\n"); printed != n && exited {
			t.Fatalf("the writer has ended: %s", writer.Stderr())
		} else if printed != n {
			return fmt.Errorf("%d txids, want %d", printed, n)
		}
		return nil
	})
}

// wantTail checks that the log holds exactly these lines, at the txids that `append` printed.
func (l sharedLog) wantTail(txids string, lines []string) {
	l.t.Helper()
	var want strings.Builder
	for i, txid := range strings.Fields(txids) {
		fmt.Fprintf(&want, "%s\t%s\n", txid, lines[i])
	}
	if got := l.run("tail").Must(l.t); got != want.String() || len(strings.Fields(txids)) != len(lines) {
		l.t.Errorf("%d lines were given txids %.80q; the log holds %.200q, want %.200q", len(lines), txids, got, want.String())
	}
}

func numberedLines(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("record %d %s", i, strings.Repeat("x", 100)))
	}
	return lines
}

func TestJournalCommandsKeepLinesAsTheyAre(t *testing.T) {
	l := newSharedLog(t)
	follower := testcluster.Spawn(t, l.Command("journal", "tail", "--follow", l.uri))
	lines := append(numberedLines(5000), "", "a\tb\r", "\xff\x00größe", strings.Repeat("y", journal.MaxRecordBytes), "no line feed")
	txids := l.appendText(strings.Join(lines, "\n")).Must(t)
	l.wantTail(txids, lines)
	last := strings.Fields(txids)[len(lines)-1]
	follower.Line(last + "\tno line feed")
	if got, want := follower.Stop().Must(t), l.run("tail").Must(t); got != want {
		t.Errorf("following gave %d bytes, and tail %d", len(got), len(want))
	}
	if got := l.run("tail", "--from", last).Must(t); got != last+"\tno line feed\n" {
		t.Errorf("from %s: %q", last, got)
	}
	if table := l.run("status").Must(t); strings.Count(table, "voting") != 3 || !strings.Contains(table, "1-"+last) {
		t.Errorf("status:\n%s", table)
	}

	l.run("roll").Must(t)
	tooLong := l.appendText("kept\n" + strings.Repeat("z", journal.MaxRecordBytes+1) + "\nnever\n")
	wantRefusal(t, tooLong, "line 2", strconv.Itoa(journal.MaxRecordBytes))
	options, err := l.Config().Journal()
	if err != nil {
		t.Fatal(err)
	}
	log, err := journal.Open(t.Context(), l.uri, options)
	if err == nil {
		err = errors.Join(log.SetCursor(t.Context(), "retired", 1), log.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	l.run("forget", "--cursor", "retired").Must(t) // Or it would hold back the purge.
	if said := l.run("forget", "--cursor", "retired").Must(t); !strings.Contains(said, "no cursor") {
		t.Errorf("forgetting it again: %q", said)
	}
	l.run("purge", "--before", strings.TrimSpace(tooLong.Stdout)).Must(t)
	l.wantTail(tooLong.Stdout, []string{"kept"})
	wantRefusal(t, l.run("tail", "--from", "2"), "purged")
}

func TestJournalCommandsRefuseWhatIsNotTheirs(t *testing.T) {
	l := newSharedLog(t)
	writer, typeLine := l.startAppend()
	typeLine("mine")
	awaitTxids(t, writer, 1)
	wantRefusal(t, l.run("create"), "exists")
	wantRefusal(t, l.Run("journal", "tail", l.JournalURI("absent")), "absent")
	wantRefusal(t, l.Run("journal", "status", "hdfs://host/log"), "qjournal://")

	options, err := l.Config().Journal()
	if err != nil {
		t.Fatal(err)
	}
	options.Application, l.uri = "another", l.JournalURI("theirs")
	if err := journal.Create(t.Context(), l.uri, options, journal.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, l.appendText("mine\n"), "another")
	wantRefusal(t, l.run("purge", "--before", "1"), "another")
	wantRefusal(t, l.run("roll"), "another")
	l.wantTail("", nil)
}

// J2. BenchmarkMemberFailure in tools/bench measures the delays.
func TestAppendsOutliveOneMemberAndWaitForTwo(t *testing.T) {
	l := newSharedLog(t)
	writer, typeLine := l.startAppend()
	var lines []string
	send := func(line string) { lines = append(lines, line); typeLine(line) }
	commit := func(line string) { t.Helper(); send(line); awaitTxids(t, writer, len(lines)) }
	commit("all up")
	for _, name := range []string{"jn1", "jn2", "jn3"} {
		l.Freeze(name)
		commit(name + " frozen")
		l.Thaw(name)
		l.Kill(name)
		commit(name + " killed")
		l.Restart(name)
	}

	l.awaitWhole()
	l.Kill("jn1", "jn2")
	send("held by one member alone")
	testcluster.Eventually(t, func() error { _, _, err := l.findRecord("jn3", "held by one member alone"); return err })
	wantRefusal(t, l.run("tail", "--timeout", "1500ms"), "quorum")
	if printed := strings.Count(writer.Stdout(), "\n"); printed == len(lines) {
		t.Fatal("a record was acknowledged without a majority")
	}
	l.Restart("jn1")
	commit("one is back")
	l.wantTail(writer.Stdout(), lines)
}

// findRecord gives the segment of a member that holds text, and the offset there.
func (l sharedLog) findRecord(member, text string) (path string, offset int, err error) {
	paths, err := filepath.Glob(filepath.Join(l.DataDir(member), "events", "current", "edits_*"))
	for _, path := range paths {
		data, _ := os.ReadFile(path) // The member may just have renamed it.
		if offset := bytes.Index(data, []byte(text)); offset >= 0 {
			return path, offset, nil
		}
	}
	return "", 0, errors.Join(err, fmt.Errorf("%s does not hold %q", member, text))
}

func (l sharedLog) flipByteOf(member, text string) {
	path, offset, err := l.findRecord(member, text)
	if err != nil {
		l.t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteAt([]byte{text[0] ^ 1}, int64(offset))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		l.t.Fatal(err)
	}
}

func TestAFlippedByteIsRepairedUnaided(t *testing.T) {
	l := newSharedLog(t)
	lines := numberedLines(2000)
	txids := l.appendText(strings.Join(lines[:1000], "\n")).Must(t)
	writer, typeLine := l.startAppend()
	for half := range 2 {
		typeLine(strings.Join(lines[1000+500*half:1500+500*half], "\n"))
		awaitTxids(t, writer, 500+500*half)
	}
	// Nobody reads these records, so the member must find the damage by itself.
	awaitRepair := func(member, text string) {
		testcluster.Eventually(t, func() error { _, _, err := l.findRecord(member, text); return err })
	}
	l.awaitWhole()
	l.flipByteOf("jn1", "record 500 ")
	awaitRepair("jn1", "record 500 ")

	l.Kill("jn2")
	l.flipByteOf("jn2", "record 1200 ") // In the open segment.
	l.Restart("jn2")
	awaitRepair("jn2", "record 1200 ")
	l.awaitWhole()
	l.wantTail(txids+writer.Stdout(), lines)
}

// J3: each member in turn loses its disk, so in the end no original copy is left.
func TestWipedMembersAreRefilledUnaided(t *testing.T) {
	l := newSharedLog(t)
	lines := numberedLines(1000)
	txids := l.appendText(strings.Join(lines, "\n")).Must(t)
	l.awaitWhole()
	wipe := func(name string) {
		l.Kill(name)
		if err := os.RemoveAll(l.DataDir(name)); err != nil {
			t.Fatal(err)
		}
		l.Restart(name)
	}
	writer, typeLine := l.startAppend()
	for i, name := range []string{"jn1", "jn2", "jn3"} {
		lines = append(lines, "before "+name)
		typeLine("before " + name)
		awaitTxids(t, writer, i+1)
		wipe(name)
		l.awaitWhole()
	}
	l.wantTail(txids+writer.Stdout(), lines)
}
