package namenode

import (
	"errors"

	"github.com/tuskfs/tuskfs/journal"
)

var errTermEnded = errors.New("the NameNode stopped being the active")

// trace follows the edit that was just staged for r into the journal, if its client asked for that.
func (t *term) trace(r *request) {
	if r.commit = r.call.Span().Call("commit"); r.commit.Sampled() {
		r.commit.Note("tuskfs.txid", int64(t.txid))
		t.writer.Trace(journal.Txid(t.txid), r.commit.Parent())
	}
}
