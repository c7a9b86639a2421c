package telemetry

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/journal/node"
)

// WatchJournalNode adds the pages to its site.
func (t *Telemetry) WatchJournalNode(member *node.Node) {
	take := shared(member.Stats)
	watch(t, member.Site(), take, journalFigures, journalBeans)
	logs := func(mustVote bool) check {
		return judging(take, func(s *node.Stats) (err error) {
			for name, log := range s.Logs {
				if log.Error != "" {
					err = errors.Join(err, fmt.Errorf("the log %s: %s", name, log.Error))
				} else if mustVote && !log.Voting {
					err = errors.Join(err, fmt.Errorf("it does not vote on the log %s until it has copied it from its peers", name))
				}
			}
			return err
		})
	}
	mountChecks(member.Site(), logs(false), logs(true))
}

const jn = "tuskfs.journal."

func journalFigures() []figure[node.Stats] {
	type Log = node.LogStats
	return each("log", func(s *node.Stats) iter.Seq2[string, Log] { return maps.All(s.Logs) }, append(
		timer(jn+"sync", "Batches written and synced", func(l *Log) *meter.Latency { return &l.Syncs }),
		flag(jn+"voting", "1 if this member's copy works and votes.", func(l *Log) bool { return l.Voting && l.Error == "" }),
		gauge(jn+"promised_epoch", plain, "The highest epoch that it has promised.", func(l *Log) journal.Epoch { return l.PromisedEpoch }),
		gauge(jn+"writer_epoch", plain, "The epoch of the last writer.", func(l *Log) journal.Epoch { return l.WriterEpoch }),
		gauge(jn+"recent_epochs", plain, "New epochs in the last hour.", func(l *Log) int { return l.RecentEpochs }),
		gauge(jn+"last_txid", plain, "The last record that it holds.", func(l *Log) journal.Txid { return l.Last }),
		gauge(jn+"committed_txid", plain, "The last record that it knows to be committed.", func(l *Log) journal.Txid { return l.Committed }),
		counter(jn+"records", plain, "Records written.", func(l *Log) uint64 { return l.Records }),
		counter(jn+"written", bytes, "Bytes of records written.", func(l *Log) uint64 { return l.Bytes }),
	)...)
}

func journalBeans(all points) (beans []bean) {
	for _, name := range all.labels(jn+"voting", "log", 0) {
		p := all.where("log", name)
		log := bean{
			"tag.JournalId": name, "LastPromisedEpoch": p.whole(jn + "promised_epoch"), "LastWriterEpoch": p.whole(jn + "writer_epoch"),
			"LastWrittenTxId": p.whole(jn + "last_txid"), "BatchesWritten": p.whole(jn + "syncs"),
			"TxnsWritten": p.whole(jn + "records"), "BytesWritten": p.whole(jn + "written"),
		}
		for _, point := range p[jn+"sync.recent"] {
			log["Syncs"+labelOf(point, "window")+"NumOps"] = int64(point.Value)
		}
		for _, point := range p[jn+"sync.latency"] {
			log["Syncs"+labelOf(point, "window")+labelOf(point, "percentile")+"thPercentileLatencyMicros"] = int64(math.Round(point.Value * 1e6))
		}
		beans = append(beans, hadoopBean("JournalNode", "Journal-"+name, log))
	}
	return beans
}
