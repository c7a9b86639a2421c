package audit

import (
	"context"
	"iter"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
)

// Gathered is Log.Follow, but it pauses at the log's end. A read for every commit would cost a JournalNode about as
// much as the commit.
func Gathered(ctx context.Context, log *journal.Log, from journal.Txid, c clock.Clock, pause time.Duration) iter.Seq2[journal.Batch, error] {
	return func(yield func(journal.Batch, error) bool) {
		paused := false
		for batch, err := range log.Follow(ctx, from) {
			if !yield(batch, err) {
				return
			}
			// The batch after a pause was asked for before it, so what gathered is in the one after that.
			if paused = batch.CaughtUp && !paused; paused {
				_ = clock.Sleep(ctx, c, pause) // Follow sees the end of ctx.
			}
		}
	}
}
