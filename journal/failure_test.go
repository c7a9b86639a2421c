package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/node"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const segmentDir = "/jn/log/current/"

// J2.
func TestWritesGoOnWhileEachMemberInTurnLosesPower(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	for i := range c.nodes {
		c.cutPower(i)
		c.write(w, 5)
		_, err := w.Roll(c.ctx)
		check(t, err)
		c.write(w, 5)
		c.start(i)
	}
	c.expect(log, 1, c.write(w, 1))
	c.awaitHealth(log)
}

// J1.
func TestAFrozenMemberStopsNobody(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.freeze(0)
	log := c.open()
	c.expect(log, 1, c.write(c.acquire(log), 20))
	status, err := log.Status(c.ctx)
	if err != nil || status.Members[0].Error == "" || status.Members[1].Lag != 0 {
		t.Fatalf("status %+v, %v", status, err)
	}
}

// J1, J6: what one member alone holds is neither acknowledged nor tailed.
func TestAppendsWaitForAMajorityAndResume(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	last := c.write(w, 3)
	c.awaitHealth(log)
	c.cutPower(0)
	c.disk(1).SetCapacity(0)

	result := make(chan error, 1)
	w.AppendAsync(make([]byte, 100<<10), func(_ journal.Txid, err error) { result <- err })
	c.eventually("the record to reach the one sound member", func() error {
		status, err := log.Status(c.ctx)
		if err == nil && (status.Members[2].Last != last+1 || status.Committed != last) {
			err = fmt.Errorf("%+v", status)
		}
		return err
	})
	select {
	case err := <-result:
		t.Fatalf("answered without a majority: %v", err)
	default:
	}
	c.disk(1).SetCapacity(1 << 30)
	check(t, <-result)
	c.expect(log, last+2, c.write(w, 3))
}

// J1: the one sound member holds a record that a slow one has not synced, and a third lacks.
func TestTailersPassABehindAndASlowMember(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	c.awaitHealth(log)
	c.disk(0).SetFault(func(op disk.Op, _ string) error {
		if op == disk.OpWrite {
			return syscall.ENOSPC
		}
		return nil
	})
	last := c.write(w, 10)
	c.expect(log, 1, last)

	slow := make(chan struct{})
	hurry := sync.OnceFunc(func() { close(slow) })
	defer hurry()
	c.disk(1).SetFault(func(disk.Op, string) error { <-slow; return nil })
	result := make(chan error, 1)
	w.AppendAsync([]byte(payload(last+1)), func(_ journal.Txid, err error) { result <- err })
	c.eventually("the record to reach the sound member", func() error {
		stored, err := disk.ReadFile(c.disk(2), segmentDir+segment.OpenName(1))
		if err == nil && !strings.Contains(string(stored), payload(last+1)) {
			err = errors.New("it is not there")
		}
		return err
	})
	next, hurried := journal.Txid(1), false
	for batch, err := range c.open().Follow(c.ctx, next) {
		check(t, err)
		if next += journal.Txid(len(batch.Records)); !hurried && (next > last+1 || len(result) > 0) {
			t.Fatal("the record passed for committed without a majority")
		}
		if next > last+1 {
			break
		}
		if hurried = next > last; hurried {
			hurry()
		}
	}
	check(t, <-result)
	c.expect(log, 1, last+1)
}

// J2: unlike a loss of power, a kill is sure to leave the empty file.
func TestAMemberKilledBeforeASegmentsHeaderRestartsUnaided(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	next := segmentDir + segment.OpenName(c.write(w, 5)+1)
	c.awaitHealth(log)
	var killed atomic.Bool
	c.disk(0).SetFault(func(op disk.Op, path string) error {
		if killed.CompareAndSwap(false, op == disk.OpWrite && path == next); killed.Load() {
			return disk.ErrPowerLost
		}
		return nil
	})
	_, err := w.Roll(c.ctx)
	check(t, err)
	c.write(w, 5)
	c.eventually("the kill", func() error {
		if !killed.Load() {
			return errors.New("the member has not begun the segment")
		}
		return nil
	})
	_ = c.nodes[0].Close() // It can no longer touch its disk.
	c.disk(0).SetFault(nil)
	if left, err := disk.ReadFile(c.disk(0), next); err != nil || len(left) > 0 {
		t.Fatalf("the kill left %d bytes, %v", len(left), err)
	}
	c.start(0)
	c.awaitHealth(log)
	c.cutPower(1)
	c.expect(log, 1, c.write(w, 3))
}

// leaveRoomFor nearly fills each member's disk, and counts its writes to the first segment from then on.
func leaveRoomFor(t *testing.T, c *cluster, bytes int) []atomic.Int32 {
	writes := make([]atomic.Int32, len(c.nodes))
	for i := range writes {
		space, err := c.disk(i).Space("/jn")
		check(t, err)
		c.disk(i).SetCapacity(space.Total - space.Free + int64(bytes))
		c.disk(i).SetFault(func(op disk.Op, path string) error {
			if op == disk.OpWrite && path == segmentDir+segment.OpenName(1) {
				writes[i].Add(1)
			}
			return nil
		})
	}
	return writes
}

// J6: every member's disk fills halfway through a record.
func TestMembersWhoseDisksFillMidRecordRecoverByThemselves(t *testing.T) {
	t.Parallel()
	for _, members := range []int{1, 3} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, members)
			log := c.open()
			w := c.acquire(log)
			last := c.write(w, 3)
			c.awaitHealth(log)
			record := bytes.Repeat([]byte("record"), 100_000)
			writes := leaveRoomFor(t, c, len(record)/2)
			result := make(chan error, 1)
			w.AppendAsync(record, func(_ journal.Txid, err error) { result <- err })
			for i := range members {
				c.eventually("the write to be tried again", func() error {
					if len(result) > 0 {
						t.Fatalf("answered with full disks: %v", <-result)
					}
					if n := writes[i].Load(); n < 3 {
						return fmt.Errorf("member %d has had %d writes", i, n)
					}
					return nil
				})
			}
			for i := range members {
				c.disk(i).SetCapacity(1 << 30)
			}
			check(t, <-result)
			end := c.write(w, 3)
			c.awaitHealth(log)
			check(t, w.Release(c.ctx))

			for i := range members {
				c.cutPower(i)
				c.start(i)
			}
			log = c.open()
			c.expect(log, end-2, c.write(c.acquire(log), 1))
			for batch, err := range log.Tail(c.ctx, last+1) {
				if check(t, err); !bytes.Equal(batch.Records[0].Data, record) {
					t.Errorf("the record came back with %d bytes", len(batch.Records[0].Data))
				}
				break
			}
		})
	}
}

func TestAWriterWithoutAQuorumEndsInDoubt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.options.Timeouts.Write = 2 * time.Second
	log := c.open()
	w := c.acquire(log)
	c.cutPower(0)
	c.cutPower(1)
	txid, err := w.Stage(nil)
	if err == nil { // On a very busy machine it may have given up already.
		result := make(chan error, 1)
		w.Flush(func(err error) { result <- err })
		wantError(t, <-result, journal.ErrNoQuorum, journal.ErrInDoubt)
	}
	<-w.Done()
	if !strings.Contains(w.Err().Error(), c.configs[0].Address+": no answer") || w.Leased() {
		t.Fatalf("txid %d: error %v, leased %v", txid, w.Err(), w.Leased())
	}
}

// J3.
func TestAWipedMemberVotesOnlyOnceItHasTheLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	c.write(w, 10)
	check(t, w.Release(c.ctx))
	c.awaitHealth(log)

	c.cutPower(0)
	c.configs[0].Disk = disk.NewMemory(0)
	c.start(0)
	c.eventually("its peers to refill it", func() error {
		status, err := log.Status(c.ctx)
		if m := status.Members[0]; m.Voting {
			t.Fatal("it votes, though no epoch was won without it")
		} else if err == nil && (m.Error != "" || m.Lag > 0) {
			err = fmt.Errorf("%+v", m)
		}
		return err
	})

	w = c.acquire(log)
	c.awaitHealth(log)
	c.cutPower(1)
	c.expect(log, 1, c.write(w, 3))
}

func TestAFolderRemovedUnderARunningMemberIsRefilled(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	log := c.open()
	w := c.acquire(log)
	c.write(w, 10)
	c.awaitHealth(log)
	c.eventually("the removal", func() error { return disk.RemoveAll(c.disk(0), "/jn/log") })
	c.eventually("the folder's return", func() error {
		_, err := c.disk(0).Stat(segmentDir + "VERSION")
		return err
	})
	c.awaitHealth(log)
	c.expect(log, 1, c.write(w, 1))
}

func (c *cluster) flip(member int, name string, offset int64) {
	c.t.Helper()
	f, err := c.disk(member).OpenFile(segmentDir+name, os.O_RDWR)
	check(c.t, err)
	b := []byte{0}
	_, err = f.ReadAt(b, offset)
	check(c.t, err)
	_, err = f.WriteAt([]byte{^b[0]}, offset)
	check(c.t, errors.Join(err, f.Sync(), f.Close()))
}

func TestAFlippedByteIsFoundAndRepairedUnasked(t *testing.T) {
	t.Parallel()
	for _, finalized := range []bool{true, false} {
		t.Run(fmt.Sprint("finalized=", finalized), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3)
			log := c.open()
			w := c.acquire(log)
			c.awaitHealth(log) // So that the marker's frame is not the last one.
			last, name := c.write(w, 20), segment.OpenName(1)
			if finalized {
				_, err := w.Roll(c.ctx)
				check(t, err)
				name = segment.FinalName(1, last)
			}
			c.awaitHealth(log)
			c.flip(2, name, 50)
			c.eventually("a sound copy", func() error {
				r, err := segment.Open(c.disk(2), segmentDir+segment.FinalName(1, last))
				if err == nil {
					defer r.Close()
					_, err = r.Read(1, last, 1<<20)
				}
				return err
			})
			c.awaitHealth(log)
			c.expect(log, 1, c.write(w, 1))
		})
	}
}

func TestDamageWithNoOtherCopyIsNeverSkipped(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	log := c.open()
	w := c.acquire(log)
	last := c.write(w, 20)
	_, err := w.Roll(c.ctx)
	check(t, err)
	c.write(w, 5)

	c.flip(0, segment.FinalName(1, last), 500)
	var read journal.Txid
	for batch, tailErr := range log.Tail(c.ctx, 1) {
		read, err = read+journal.Txid(len(batch.Records)), tailErr
	}
	wantError(t, err, journal.ErrCorrupt)
	if v, err := log.Verify(c.ctx); err != nil || len(v.Problems) != 1 || read == 0 || read >= last {
		t.Fatalf("read %d of %d records; verify gave %+v, %v", read, last, v, err)
	}

	c.flip(0, segment.OpenName(last+1), 50)
	c.cutPower(0)
	c.start(0)
	_, err = journal.Open(c.ctx, c.uri, c.options)
	wantError(t, err, journal.ErrCorrupt)
}

func TestTheBacklogIsBounded(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	w := c.acquire(c.open())
	c.cutPower(0)
	c.cutPower(1)
	record, staged := make([]byte, 1e6), 0
	_, err := w.Stage(record)
	for ; err == nil && staged < 100; staged++ {
		_, err = w.Stage(record)
	}
	wantError(t, err, journal.ErrBacklog)
}

// A torn write spoils one frame. A member that has lost more must not vouch for what is left.
func TestALostTailOfManyFramesIsNoTornWrite(t *testing.T) {
	t.Parallel()
	path := segmentDir + segment.OpenName(1)
	cut := func(size int64) func(disk.Disk) error {
		return func(d disk.Disk) error {
			f, err := d.OpenFile(path, os.O_RDWR)
			if err != nil {
				return err
			}
			return errors.Join(f.Truncate(size), f.Close())
		}
	}
	for name, hurt := range map[string]func(disk.Disk) error{
		"cut": cut(200), "emptied": cut(0), "removed": func(d disk.Disk) error { return d.Remove(path) },
	} {
		for _, members := range []int{1, 3} {
			t.Run(fmt.Sprint(name, " on one of ", members), func(t *testing.T) {
				t.Parallel()
				c := newCluster(t, members)
				log := c.open()
				w, last := c.acquire(log), journal.Txid(0)
				for range 10 { // Each in a frame of its own on every member.
					last = c.write(w, 1)
					c.awaitHealth(log)
				}
				check(t, log.Close())
				check(t, c.nodes[0].Close())
				check(t, hurt(c.disk(0)))
				c.start(0)
				if members == 1 {
					_, err := journal.Open(c.ctx, c.uri, c.options)
					wantError(t, err, journal.ErrCorrupt)
					return
				}
				log = c.open()
				if status, err := log.Status(c.ctx); err != nil || status.Members[0].Voting {
					t.Fatalf("it votes without txid %d: %+v, %v", last, status, err)
				}
				w = c.acquire(log)
				c.awaitHealth(log)
				c.expect(log, 1, c.write(w, 1))
			})
		}
	}
}

// J3: it need not wait until its peers look.
func TestTheWriterRefillsAWipedMember(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, func(o *node.Options) { o.DisableSync = true })
	log := c.open()
	w := c.acquire(log)
	c.write(w, 10)
	c.awaitHealth(log)
	c.cutPower(0)
	c.configs[0].Disk, c.configs[0].DisableSync = disk.NewMemory(0), false
	c.start(0)
	c.awaitHealth(log)
	c.cutPower(1)
	c.expect(log, 1, c.write(w, 3))
}

func TestRivalCreatorsMakeOneLog(t *testing.T) {
	t.Parallel()
	c := startMembers(t, 3)
	for round := range 5 {
		c.uri += fmt.Sprint(round)
		const rivals = 4
		results := make(chan error, rivals)
		for range rivals {
			go func() { results <- journal.Create(c.ctx, c.uri, c.options, journal.CreateOptions{}) }()
		}
		for range rivals {
			check(t, <-results)
		}
		c.awaitHealth(c.open())
	}
}
