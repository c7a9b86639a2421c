//go:build !race

package simulation

import (
	"bytes"
	"flag"
	"maps"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

var (
	seeds      = flag.Uint64("seeds", 300, "how many seeds to run")
	firstSeed  = flag.Uint64("first", 1, "the first seed to run")
	replaySeed = flag.Uint64("seed", 0, "run this seed alone, and print its trace")
	catch      = flag.String("catch", "", "count only the violations that match this regular expression")
)

// What a run of many seeds must have met, beside every fault.
var expected = []string{
	"message lost", "message repeated", "message late and overtaken", "power lost in the middle of a step",
	"writer crashed between two sends", "writer crashed inside a recovery", "member crashed inside a recovery or roll",
	"writer duelled without a lease", "writer elected", "writer fenced", "writer released", "writer gave up without a quorum", "lost a journal election",
	"batch held back from a spare member", "record acknowledged", "records relayed to a member that was behind", "tailer fell behind a purge",
	"recovering the journal's open segment", "dropped an abandoned segment", "copied a segment from a peer",
	"this member lacks a log of its peers, and copies it", "this member stops voting until it has copied the log from its peers",
	"raised the journal's epoch to take a member back", "this member votes again", "journal storage fails",
}

// Covers J1, J2, J3 and J6.
func TestSeeds(t *testing.T) {
	if *replaySeed != 0 {
		if _, err := simulate(*replaySeed, t.Output()); err != nil {
			t.Fatal(err)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // The live heap is tiny.
	var mu sync.Mutex
	total := map[string]int{}
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for seed := *firstSeed; seed < *firstSeed+*seeds && ctx.Err() == nil; seed++ {
		group.Go(func() error {
			counts, err := simulate(seed, nil)
			mu.Lock()
			defer mu.Unlock()
			for what, n := range counts {
				total[what] += n
			}
			if err != nil && regexp.MustCompile(*catch).MatchString(err.Error()) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatalf("violation: %v\nReplay it with -run Seeds -seed N", err)
	}
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%10d  %s", total[what], what)
	}
	wanted := slices.Clone(expected)
	for _, fault := range faults {
		wanted = append(wanted, fault.name)
	}
	for _, what := range wanted {
		if total[what] == 0 {
			t.Errorf("never happened: %s", what)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	trace := func(seed uint64) []byte {
		var out bytes.Buffer
		if _, err := simulate(seed, &out); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	first := trace(7)
	if !bytes.Equal(first, trace(7)) || bytes.Equal(first, trace(8)) {
		t.Error("a run must follow from its seed, and from nothing else")
	}
}
