package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

const (
	members     = 3
	recordBytes = 200
	inFlight    = 256
	warmUp      = 500 // Records written before anything is timed.
)

var record = func() []byte {
	data := make([]byte, recordBytes)
	rand.Read(data)
	return data
}()

// A replicatedLog takes records in the two ways that its own client does best.
type replicatedLog struct {
	append      func() error
	appendAsync func(done func(error))
}

type score struct{ medianMillis, perSecond float64 }

// BenchmarkJournal runs the journal, a JetStream stream and etcd in turn: three processes each, and every write synced.
func BenchmarkJournal(b *testing.B) {
	scores := map[string]score{}
	for _, system := range []struct {
		name  string
		start func(*testing.B) replicatedLog
	}{{"tuskfs", startJournal}, {"jetstream", startJetStream}, {"etcd", startEtcd}} {
		b.Run(system.name, func(b *testing.B) {
			log := system.start(b)
			for range warmUp {
				must(b, log.append())
			}
			var s score
			b.Run("one-writer", func(b *testing.B) { s.medianMillis = oneAtATime(b, log) })
			b.Run(fmt.Sprint(inFlight, "-in-flight"), func(b *testing.B) { s.perSecond = pipelined(b, log) })
			if s.medianMillis > 0 && s.perSecond > 0 {
				scores[system.name] = s
			}
		})
	}
	if ours, stream, etcd := scores["tuskfs"], scores["jetstream"], scores["etcd"]; len(scores) == 3 {
		fmt.Printf("Against the better of the two: %.2f of the median latency, %.1f times the records a second\n",
			ours.medianMillis/math.Min(stream.medianMillis, etcd.medianMillis), ours.perSecond/math.Max(stream.perSecond, etcd.perSecond))
	}
}

func oneAtATime(b *testing.B, log replicatedLog) (medianMillis float64) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		must(b, log.append())
		times = append(times, time.Since(start))
	}
	return reportTimes(b, times)
}

func reportTimes(b *testing.B, times []time.Duration) (medianMillis float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(times, 0.5), "median-ms")
	b.ReportMetric(quantile(times, 0.99), "p99-ms")
	return quantile(times, 0.5)
}

func pipelined(b *testing.B, log replicatedLog) (perSecond float64) {
	// Each outcome is leave to send one more.
	outcomes := make(chan error, inFlight)
	for range inFlight {
		outcomes <- nil
	}
	done := func(err error) { outcomes <- err }
	start := time.Now()
	for b.Loop() {
		if err := <-outcomes; err != nil {
			b.Fatal(err)
		}
		log.appendAsync(done)
	}
	for range inFlight {
		must(b, <-outcomes)
	}
	perSecond = float64(b.N) / time.Since(start).Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(perSecond, "records/s")
	return perSecond
}

// A journalCluster is three JournalNodes with one log, and its writer.
type journalCluster struct {
	*testcluster.Cluster
	writer *journal.Writer
	open   func() *journal.Log
}

func newJournalCluster(b *testing.B) journalCluster {
	c := journalCluster{Cluster: testcluster.Start(b, testcluster.Options{JournalOnly: true})}
	options, err := c.Config().Journal()
	must(b, err)
	options.Application = "bench"
	must(b, journal.Create(b.Context(), c.JournalURI("bench"), options, journal.CreateOptions{}))
	c.open = func() *journal.Log {
		log, err := journal.Open(b.Context(), c.JournalURI("bench"), options)
		must(b, err)
		b.Cleanup(func() { log.Close() })
		return log
	}
	c.writer, err = c.open().Acquire(b.Context())
	must(b, err)
	return c
}

func (c journalCluster) append() error {
	_, err := c.writer.Append(context.Background(), record)
	return err
}

func startJournal(b *testing.B) replicatedLog {
	c := newJournalCluster(b)
	return replicatedLog{c.append, func(done func(error)) {
		c.writer.AppendAsync(record, func(_ journal.Txid, err error) { done(err) })
	}}
}

// BenchmarkTailer times a record from its commit to its arrival at a tailer with connections of its own.
// The writer then waits, so no later record can carry the news.
func BenchmarkTailer(b *testing.B) {
	c := newJournalCluster(b)
	type moment struct {
		time.Time
		err error
	}
	committed, arrived := make(chan moment, 1), make(chan moment, 1)
	tailer := c.open()
	go func() {
		for batch, err := range tailer.Follow(b.Context(), c.writer.Marker()+1) {
			if len(batch.Records) > 0 || err != nil {
				arrived <- moment{time.Now(), err}
			}
		}
	}()
	var delays []time.Duration
	for b.Loop() {
		c.writer.AppendAsync(record, func(_ journal.Txid, err error) { committed <- moment{time.Now(), err} })
		commit := <-committed
		must(b, commit.err)
		arrival := <-arrived
		must(b, arrival.err)
		delays = append(delays, arrival.Sub(commit.Time))
	}
	reportTimes(b, delays)
}

// BenchmarkMemberFailure gives the longest append while each member in turn fails, stays away, and catches up.
func BenchmarkMemberFailure(b *testing.B) {
	const outage = 2500 * time.Millisecond // Longer than the lease and the bus's time-outs.
	type step = func(*testcluster.Cluster, ...string)
	for _, fault := range []struct {
		name       string
		fail, heal step
	}{
		{"kill", (*testcluster.Cluster).Kill, (*testcluster.Cluster).Restart},
		{"freeze", (*testcluster.Cluster).Freeze, (*testcluster.Cluster).Thaw},
	} {
		b.Run(fault.name, func(b *testing.B) {
			c := newJournalCluster(b)
			ctx, stop := context.WithCancel(b.Context())
			outcome := make(chan error, 1)
			var times []time.Duration
			go func() {
				var err error
				for err == nil && ctx.Err() == nil {
					start := time.Now()
					err = c.append()
					times = append(times, time.Since(start))
				}
				outcome <- err
			}()
			for b.Loop() {
				for _, name := range []string{"jn1", "jn2", "jn3"} {
					fault.fail(c.Cluster, name)
					time.Sleep(outage)
					fault.heal(c.Cluster, name)
					time.Sleep(outage)
				}
			}
			stop()
			must(b, <-outcome)
			reportTimes(b, times)
			b.ReportMetric(quantile(times, 1), "longest-ms")
		})
	}
}
