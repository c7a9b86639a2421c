package check

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
)

// searchTime bounds the search for one arena's order. Running out of it is a failure.
const searchTime = 2 * time.Minute

// checkNames looks for one order of each arena's calls that explains every answer. Calls on the active must take effect
// between their start and end. A read through the observer may take effect earlier, but never before what its client
// has already seen or done.
func checkNames(h *history.History) (err error) {
	arenas := steps(h)
	for _, name := range slices.Sorted(maps.Keys(arenas)) {
		all := arenas[name]
		if problem := explain(onActive(all)); problem != nil {
			err = errors.Join(err, fmt.Errorf("the calls in %s are not linearizable: %w", name, problem))
		} else if problem := explain(all); problem != nil {
			err = errors.Join(err, fmt.Errorf("an observer's read in %s missed its client's write, or went back: %w", name, problem))
		}
	}
	return err
}

func onActive(all []porcupine.Operation) (ops []porcupine.Operation) {
	for _, op := range all {
		if s := op.Input.(step); !s.lagging() {
			op.Input = step{Call: s.Call}
			ops = append(ops, op)
		}
	}
	return ops
}

// A step is a call as the model takes it.
type step struct {
	*history.Call
	// turn counts, from 1, the calls in one arena whose state ids an observer's client has seen. It is 0 for others.
	turn int64
}

func (s step) lagging() bool { return s.Observer && s.Op == history.List }

// steps sorts the calls on shared names by arena.
func steps(h *history.History) map[string][]porcupine.Operation {
	arenas := map[string][]porcupine.Operation{}
	turns := map[[2]string]int64{}
	caughtUp := map[string]time.Duration{} // By client: the start of its last call that the active confirmed.
	for i := range h.Calls {
		call := &h.Calls[i]
		s := step{Call: call}
		op := porcupine.Operation{Call: int64(call.Start), Return: int64(call.End)}
		if s.lagging() {
			op.Call = int64(caughtUp[call.Client])
		} else if call.Outcome == history.Done {
			caughtUp[call.Client] = call.Start
		}
		below, shared := strings.CutPrefix(call.Path, h.Folder+history.Names+"/")
		if !shared || call.Outcome == history.Rejected || call.Outcome == history.InDoubt && call.Op == history.List {
			continue
		}
		number, _, _ := strings.Cut(below, "/")
		arena := path.Join(h.Folder, history.Names, number)
		if call.Op == history.Mkdir && call.Outcome == history.Done {
			// Hadoop keeps no retry record of a mkdirs, so an attempt whose reply was lost takes effect too.
			op.Input = step{Call: call}
			arenas[arena] = append(arenas[arena], op)
		}
		// Hadoop's client takes no state id from an exception.
		if call.Observer && (call.Outcome == history.Done || s.lagging()) {
			turns[[2]string{arena, call.Client}]++
			s.turn = turns[[2]string{arena, call.Client}]
		}
		if call.Outcome == history.InDoubt {
			op.Return = math.MaxInt64 // To come last of all is to have no effect.
		}
		op.Input = s
		arenas[arena] = append(arenas[arena], op)
	}
	return arenas
}

// explain fails if no order fits, and names the call that the longest partial order cannot get past.
func explain(ops []porcupine.Operation) error {
	switch porcupine.CheckOperationsTimeout(model, ops, searchTime) {
	case porcupine.Ok:
		return nil
	case porcupine.Unknown:
		return fmt.Errorf("no order was found within %v", searchTime)
	}
	_, info := porcupine.CheckOperationsVerbose(model, ops, searchTime)
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	reached := state{}
	for _, index := range longest {
		_, reached = reached.after(ops[index].Input.(step))
	}
	stuck := -1
	for index, op := range ops {
		if !slices.Contains(longest, index) && (stuck < 0 || op.Return < ops[stuck].Return) {
			stuck = index
		}
	}
	return fmt.Errorf("%d of %d fit, which leaves %v, and then not %v", len(longest), len(ops), reached.entries, ops[stuck].Input)
}
