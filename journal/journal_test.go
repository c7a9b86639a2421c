package journal_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/node"
)

func TestRecordsSurviveAPowerLossOfEveryMember(t *testing.T) {
	t.Parallel()
	for _, members := range []int{1, 3, 5} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, members)
			c.options.Holder = "the one folder"
			log := c.open()
			first := c.acquire(log)
			c.write(first, 10)
			_, err := first.Roll(c.ctx)
			check(t, err)
			last := c.write(first, 10)
			for i := range members {
				c.cutPower(i)
			}
			check(t, log.Close())
			for i := range members {
				c.start(i)
			}

			log = c.open()
			second := c.acquire(log)
			if second.Marker() <= last || second.Epoch() <= first.Epoch() {
				t.Fatalf("marker %d after txid %d; epoch %d after %d", second.Marker(), last, second.Epoch(), first.Epoch())
			}
			c.expect(log, 1, c.write(second, 3))
			check(t, second.Release(c.ctx))
			c.awaitHealth(log)
		})
	}
}

func wantError(t *testing.T, err error, kinds ...error) {
	t.Helper()
	for _, kind := range kinds {
		if !errors.Is(err, kind) {
			t.Fatalf("got error %v, want %v", err, kind)
		}
	}
}

func TestCreateReplacesNothingUnlessForced(t *testing.T) {
	t.Parallel()
	c := startMembers(t, 3)
	_, err := journal.Open(c.ctx, c.uri, c.options)
	wantError(t, err, journal.ErrNotFound)

	c.options.Lease = time.Hour
	shape := journal.CreateOptions{FirstTxid: 100, EpochFloor: 1 << 40}
	check(t, journal.Create(c.ctx, c.uri, c.options, shape))
	check(t, journal.Create(c.ctx, c.uri, c.options, shape))
	wantError(t, journal.Create(c.ctx, c.uri, c.options, journal.CreateOptions{}), journal.ErrExists)

	old := c.open()
	w := c.acquire(old)
	if w.Marker() != 100 || w.Epoch() <= shape.EpochFloor {
		t.Fatalf("marker %d in epoch %d, after %+v", w.Marker(), w.Epoch(), shape)
	}
	last := c.write(w, 3)
	c.awaitHealth(old)
	wantError(t, journal.Create(c.ctx, c.uri, c.options, shape), journal.ErrExists)
	wantError(t, journal.Create(c.ctx, c.uri, c.options, journal.CreateOptions{Force: true}), journal.ErrLeaseHeld)
	c.expect(old, 100, last)

	check(t, w.Release(c.ctx))
	c.eventually("the release to reach every member", func() error {
		return journal.Create(c.ctx, c.uri, c.options, journal.CreateOptions{Force: true})
	})
	c.expect(c.open(), 1, 0)
	_, err = old.Acquire(c.ctx)
	wantError(t, err, journal.ErrWrongLog)
}

func TestALogKnowsItsOwnerAndItsMembers(t *testing.T) {
	t.Parallel()
	c := startMembers(t, 3)
	c.options.Identity = "cluster A"
	check(t, journal.Create(c.ctx, c.uri, c.options, journal.CreateOptions{}))

	_, err := journal.Open(c.ctx, "qjournal://"+c.nodes[0].Addr()+"/log", c.options)
	wantError(t, err, journal.ErrWrongLog) // It would be a majority of one.
	c.options.Identity = "cluster B"
	_, err = journal.Open(c.ctx, c.uri, c.options)
	wantError(t, err, journal.ErrWrongLog)

	c.options.Identity, c.options.Application = "", "another"
	log := c.open()
	_, err = log.Acquire(c.ctx)
	wantError(t, err, journal.ErrWrongLog)
	_, err = log.Purge(c.ctx, 10, 0)
	wantError(t, err, journal.ErrWrongLog)
	c.expect(log, 1, 0)
}

func TestLogsOnTheSameMembersAreApart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	first := c.open()
	c.uri += ".two"
	check(t, journal.Create(c.ctx, c.uri, c.options, journal.CreateOptions{}))
	second := c.open()
	a, b := c.acquire(first), c.acquire(second)
	c.expect(first, 1, c.write(a, 3))
	c.expect(second, 1, c.write(b, 7))
}

func TestTheLeaseEndsByReleaseOrByItsHoldersRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.options.Lease, c.options.Holder = time.Hour, "folder A"
	first := c.acquire(c.open())
	c.write(first, 2)

	c.options.Holder = "folder B"
	rival := c.open()
	c.eventually("a rival to be turned away", func() error {
		brief, cancel := context.WithTimeout(c.ctx, 100*time.Millisecond)
		defer cancel()
		_, err := rival.Acquire(brief)
		wantError(t, err, context.DeadlineExceeded)
		if errors.Is(err, journal.ErrLeaseHeld) {
			return nil
		}
		return err
	})
	if !first.Leased() {
		t.Fatal("a rival ended the lease")
	}

	c.options.Holder = "folder A"
	restarted := c.acquire(c.open())
	_, err := first.Append(c.ctx, []byte("from the grave"))
	wantError(t, err, journal.ErrFenced)
	<-first.Done()

	staged, err := restarted.Stage(nil)
	check(t, err)
	check(t, restarted.Release(c.ctx))
	_, err = restarted.Stage(nil)
	wantError(t, err, journal.ErrClosed)
	if first.Leased() || restarted.Leased() {
		t.Fatal("an ended writer claims the lease")
	}
	if marker := c.acquire(rival).Marker(); marker != staged+1 {
		t.Fatalf("the next marker is txid %d, and the release should have committed %d", marker, staged)
	}
	c.expect(rival, 1, staged+1)
}

func TestPipelinedAppendsAnswerInOrderAndRoll(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.options.SegmentBytes = 4 << 10
	log := c.open()
	w := c.acquire(log)
	const records = 3000
	results, next := make(chan journal.Txid, records), w.Marker()+1
	for i := range journal.Txid(records) {
		w.AppendAsync([]byte(payload(next+i)), func(txid journal.Txid, err error) {
			if err != nil {
				t.Error(err)
			}
			results <- txid
		})
	}
	flushed := make(chan int)
	w.Flush(func(error) { go func(n int) { flushed <- n }(len(results)) })
	if n := <-flushed; n != records {
		t.Fatalf("an empty flush was answered after %d of %d records", n, records)
	}
	for range records {
		if txid := <-results; txid != next {
			t.Fatalf("txid %d was answered, want %d", txid, next)
		}
		next++
	}
	last := c.write(w, 1)
	c.expect(log, 1, last)
	c.expect(log, 1234, last)
	c.awaitHealth(log)
	if status, err := log.Status(c.ctx); err != nil || len(status.Segments) < 2 || status.Committed != last {
		t.Fatalf("status %+v, %v", status, err)
	}
}

func TestTheLargestRecordTravels(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	largest := bytes.Repeat([]byte{7}, journal.MaxRecordBytes)
	_, err := w.Append(c.ctx, append(largest, 7))
	wantError(t, err, journal.ErrTooLarge)
	txid, err := w.Append(c.ctx, largest)
	check(t, err)
	c.awaitHealth(log)
	var got []journal.Record
	for batch, err := range log.Tail(c.ctx, w.Marker()) {
		check(t, err)
		got = append(got, batch.Records...)
	}
	if len(got) != 2 || !got[0].Marker || got[1].Txid != txid || !bytes.Equal(got[1].Data, largest) {
		t.Fatalf("got %d records, want the marker and the largest", len(got))
	}
}

// The clocks stand still, so no poll, probe or tick can bring the record: only the commit notice can.
func TestAFollowerIsPushedEachCommit(t *testing.T) {
	t.Parallel()
	stopped := clock.NewFake(time.Now())
	c := newCluster(t, 1, func(o *node.Options) { o.Clock = stopped })
	c.options.Clock = stopped
	log := c.open()
	w := c.acquire(log)
	pushed := w.Marker() + 3
	for batch, err := range log.Follow(c.ctx, 0) {
		check(t, err)
		if len(batch.Records) > 0 && batch.Records[len(batch.Records)-1].Txid == pushed {
			if !batch.CaughtUp {
				t.Error("the newest record is not CaughtUp")
			}
			return
		}
		if len(batch.Records) > 0 {
			_, err := log.Status(c.ctx) // It queues behind the next read, which thus waits at the member.
			check(t, err)
			c.write(w, 1)
		}
	}
}

func TestPurgeHeedsCursorsUpToItsCap(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	starts := []journal.Txid{1}
	for range 5 {
		c.write(w, 4)
		start, err := w.Roll(c.ctx)
		check(t, err)
		starts = append(starts, start)
	}
	c.awaitHealth(log)
	status, err := log.Status(c.ctx)
	check(t, err)
	purge := func(before journal.Txid, cursorBytes int64, want journal.Txid) {
		t.Helper()
		if first, err := log.Purge(c.ctx, before, cursorBytes); err != nil || first != want {
			t.Fatalf("purge before %d kept from %d (%v), want %d", before, first, err, want)
		}
	}
	check(t, log.SetCursor(c.ctx, "audit", starts[1]+1))
	purge(starts[3], 1<<20, starts[1])
	purge(starts[3], status.Segments[2].Bytes*3/2, starts[2])
	check(t, log.DeleteCursor(c.ctx, "audit"))
	purge(starts[3]+1, 1<<20, starts[3])
	purge(1000, 0, starts[4]) // The newest segment stays.

	c.eventually("every member to purge", func() error {
		for _, err := range log.Tail(c.ctx, 1) {
			if errors.Is(err, journal.ErrPurged) {
				return nil
			}
		}
		return errors.New("txid 1 can be read")
	})
	c.expect(log, starts[4], starts[5]-1)
}

func TestParseURI(t *testing.T) {
	uri, err := journal.ParseURI("qjournal://a;b:1;[::1]/my.log-1")
	if want := "qjournal://a:8485;b:1;[::1]:8485/my.log-1"; err != nil || uri.String() != want {
		t.Errorf("got %v, %v; want %s", uri, err, want)
	}
	for _, bad := range []string{
		"hdfs://a/x", "qjournal://a", "qjournal://a/", "qjournal:///x", "qjournal://a;;b/x", "qjournal://a;a:8485/x", "qjournal://a,b/x",
		"qjournal://a:0/x", "qjournal://a:99999/x", "qjournal://a/..", "qjournal://a/x/y", "qjournal://a/x.>", "qjournal://a/x y", "qjournal://a/x.",
	} {
		if uri, err := journal.ParseURI(bad); err == nil {
			t.Errorf("%s was taken as %v", bad, uri)
		}
	}
}

func TestAWrongSecretIsNamed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.options.Secret = []byte("another")
	if _, err := journal.Open(c.ctx, c.uri, c.options); err == nil || !strings.Contains(err.Error(), "same secret") {
		t.Fatalf("got error %v", err)
	}
}
