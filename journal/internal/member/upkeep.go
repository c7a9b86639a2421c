package member

import (
	"errors"
	"io/fs"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

const (
	// hintEvery spaces the writes of the hint files, and the looks for a vanished folder.
	hintEvery = time.Second
	// scrubEvery spaces the scrubber's reads, each of one batch: about 5 MB/s.
	scrubEvery = 100 * time.Millisecond
	// scrubOpenCost is what opening a file counts for, in bytes.
	scrubOpenCost = 32 << 10
	// scrubRestFactor is how much longer the scrubber rests than its last pass took.
	scrubRestFactor = 10
)

// upkeep is a log's background work on its own disk.
type upkeep struct {
	hintAt time.Time
	hinted commitHint

	scrubAt    time.Time
	scrubNext  txid // 0 between passes.
	scrubEnd   txid
	scrubSteps int
}

// tick does a little background work. It says whether the log's folder is still there.
func (l *log) tick(now time.Time, out *Output) (present bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hintsDue := !now.Before(l.upkeep.hintAt)
	if hintsDue && !l.retired {
		l.upkeep.hintAt = now.Add(hintEvery)
		if _, err := l.store.disk.Stat(l.store.path(versionFile)); errors.Is(err, fs.ErrNotExist) {
			l.logger.Error("the log's folder has vanished")
			return false
		}
	}
	if l.ready(now) == nil {
		if hintsDue {
			l.saveHints()
		}
		if l.host.config.SyncInterval > 0 {
			l.tickMender(now, out)
		}
		l.scrub(now)
	}
	l.wake(now, out)
	return true
}

func (l *log) saveHints() {
	known := commitHint{span: l.store.newest()}
	known.Last = min(known.Last, l.store.knownCommitted())
	if known.Floor = known.Last; !known.Final {
		known.Floor = min(known.Last, l.store.whole)
	}
	if known != l.upkeep.hinted {
		l.upkeep.hinted = known
		l.store.hint(committedFile, known)
	}
	if known.Epoch > l.writerEpoch {
		l.writerEpoch = known.Epoch
		l.store.hint(writerEpochFile, known.Epoch)
	}
}

// scrub reads about one batch of the stored records, so that damage is found while peers can still mend it.
func (l *log) scrub(now time.Time) {
	u := &l.upkeep
	if now.Before(u.scrubAt) {
		return
	}
	if u.scrubNext == 0 {
		u.scrubEnd, u.scrubSteps = l.store.newest().Last, 0
	}
	u.scrubAt, u.scrubSteps = now.Add(scrubEvery), u.scrubSteps+1
	for cost := 0; cost < protocol.MaxBatchBytes && l.failure == nil; {
		file, found := l.store.fileFrom(u.scrubNext)
		if !found || u.scrubNext > u.scrubEnd {
			rest := scrubEvery * time.Duration(scrubRestFactor*u.scrubSteps)
			u.scrubNext, u.scrubAt = 0, now.Add(max(l.host.config.SyncInterval, rest))
			return
		}
		from := max(u.scrubNext, file.First)
		records, _, err := l.store.readStored(file, from, file.Last)
		count, _ := records.Count()
		u.scrubNext, cost = from+count, cost+len(records)+scrubOpenCost
		if err != nil {
			u.scrubNext = file.Last + 1
			l.noteDamage(file, err)
		}
	}
}

// retire closes the log's files for good.
func (l *log) retire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil {
		l.saveHints()
	}
	l.mender.reset()
	l.store.close()
	l.retired, l.failure = true, errors.New("the log is closed")
	l.gate.update(func() { l.gate.saved = false })
}
