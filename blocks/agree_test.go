package blocks

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// testimonies parses words such as "W5:100": a state, a stamp and a length. A leading "+" is a node outside the
// pipeline, "?" one that did not answer, and "!" a dead one. Nodes are named a, b, c.
func testimonies(t *testing.T, text string) (all []Testimony) {
	for i, word := range strings.Fields(text) {
		word, outside := strings.CutPrefix(word, "+")
		witness := Testimony{Node: edit.NodeID{byte('a' + i)}, Pipeline: !outside}
		if witness.Gone = word == "!"; word == "?" || witness.Gone {
			witness.Err = errors.New("no answer")
		} else if _, err := fmt.Sscanf(word[1:], "%d:%d", &witness.Replica.Stamp, &witness.Replica.Length); err != nil {
			t.Fatal(err)
		}
		witness.Replica.State = event.ReplicaState(strings.IndexByte("?FWRCD", word[0]))
		all = append(all, witness)
	}
	return all
}

func TestRecoveryAgreesOnALength(t *testing.T) {
	for _, c := range []struct {
		name, replicas string
		recorded       int64
		truncate       bool
		want           string
	}{
		{"the shortest being written", "W5:300 W5:200 W6:250", 0, false, "200 abc"},
		{"P13: a finalized one decides", "W5:100 F5:200 W5:300", 0, false, "200 bc"},
		{"P13: the longest finalized one", "F5:100 F5:200", 0, false, "200 b"},
		{"being written ranks above reloaded", "R5:100 W5:200 R5:300", 0, false, "200 bc"},
		{"all reloaded", "R5:150 R5:100", 0, false, "100 ab"},
		{"a stale stamp is left out", "F4:50 W5:200", 0, false, "200 b"},
		{"an empty or corrupt one is left out", "W5:0 C5:10 W5:200", 0, false, "200 c"},
		{"P11: a hung node is left out", "? W5:200", 0, false, "200 b"},
		{"one that missed an append under the same stamp", "+F5:100 W5:200", 100, false, "200 b"},
		{"a newcomer with a newer stamp", "? +W6:200", 0, false, "200 b"},
		{"one below the recorded length is left out", "R5:50 R5:200", 100, false, "200 b"},
		{"all below the recorded length", "R5:50 R5:60", 100, false, "50 ab"},
		{"below the recorded length, and one silent", "R5:50 ?", 100, false, "error"},
		{"an append whose pipeline is silent", "? +F5:100", 100, false, "error"},
		{"an append whose pipeline lost it", "D0:0 +F5:100", 100, false, "100 b"},
		{"empty when all say so", "D0:0 W5:0", 0, false, "0 "},
		{"silence never proves it empty", "D0:0 ?", 0, false, "error"},
		{"a dead node is not awaited", "R5:200 R5:300 !", 400, false, "200 ab"},
		{"nor for an empty block", "D0:0 D0:0 !", 0, false, "0 "},
		{"one replica speaks for the dead", "R5:200 ! !", 400, false, "200 a"},
		{"one node that has none does not", "D0:0 ! +D0:0", 100, false, "error"},
		{"a silent one is, beside a dead one", "D0:0 D0:0 ! ?", 0, false, "error"},
		{"nor does damage", "D0:0 C5:10", 0, false, "error"},
		{"nor knowing of no node", "", 0, false, "error"},
		{"truncation", "F5:300 +F5:300 F4:300 F5:50 ?", 100, true, "100 ab"},
		{"truncation with nothing to cut", "D0:0", 100, true, "error"},
	} {
		length, nodes, err := Agree(edit.Block{ID: first, Stamp: 5, Length: c.recorded}, c.truncate, testimonies(t, c.replicas))
		got := fmt.Sprint(length, " ")
		for _, node := range nodes {
			got += string(node[:1])
		}
		if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}
