package protocol

import (
	"testing"

	"github.com/tuskfs/tuskfs/journal/segment"
)

// A member that wants txid 1 for ever must not grow the writer's memory.
func TestAWindowKeepsTheUncommittedAndBoundsTheRest(t *testing.T) {
	const spare, recordBytes = 10_000, 96
	var w Window
	w.Reset(1)
	for committed := range txid(5000) {
		w.Add(segment.Record{Data: append(make([]byte, recordBytes-1), byte(w.Next()))})
		w.Trim(1, committed+1, spare)
	}
	if w.First() != 4900 || w.Next() != 5001 || cap(w.data) > 4*spare {
		t.Fatalf("holds txids %d to %d in %d bytes", w.First(), w.Next()-1, cap(w.data))
	}
	for record := range w.Read(4950, 5000).All(4950) {
		if record.Data[recordBytes-1] != byte(record.Txid) {
			t.Fatalf("txid %d has another's data", record.Txid)
		}
	}
}
