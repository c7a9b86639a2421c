package blocks

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

func TestAnIDSetMatchesAMapAsItFillsAndEmpties(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var set idSet
	model := map[edit.BlockID]bool{}
	for round := range 24 {
		for range 2 * denseRun {
			id := 1<<30 - 2*denseRun + edit.BlockID(random.IntN(4*denseRun)) // Both ends of a run.
			if round%12 < 3 {
				set.add(id)
				model[id] = true
			} else {
				set.remove(id)
				delete(model, id)
			}
		}
		var got []edit.BlockID
		for id, ok := set.next(0); ok; id, ok = set.next(id) {
			got = append(got, id)
		}
		if !slices.Equal(got, slices.Sorted(maps.Keys(model))) || set.size != len(model) {
			t.Fatalf("round %d: %d ids and a size of %d, want %d", round, len(got), set.size, len(model))
		}
		if dense := set.runs[0].bitmap != nil; round%12 == 2 && !dense || round%12 == 11 && dense {
			t.Fatalf("round %d: a run of %d ids has the wrong form", round, set.runs[0].size)
		}
	}
}
