package fault

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

func rounds(t *testing.T, seed uint64, count int, chosen ...string) (all [][]Step) {
	schedule, err := NewSchedule(seed, chosen, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	for range count {
		all = append(all, schedule.Round(8, 3))
	}
	return all
}

func TestTheSeedDecidesTheFaults(t *testing.T) {
	if !reflect.DeepEqual(rounds(t, 1, 3), rounds(t, 1, 3)) || reflect.DeepEqual(rounds(t, 1, 3), rounds(t, 2, 3)) {
		t.Error("equal seeds must give equal faults, and only they")
	}
}

func TestFortyRoundsHaveEveryFaultAndDestroyNoMoreThanIsPromised(t *testing.T) {
	for seed := range uint64(20) {
		times, hit := map[string]int{}, map[string]bool{}
		for _, round := range rounds(t, seed, 40) {
			destroyed, passed := map[layout.Kind]bool{}, false
			for _, step := range round {
				for _, f := range step {
					times[f.Kind()]++
					hit[f.Kind()+string(f.Target)] = true
					if f.kind.harm != losesStored {
						passed = true
					} else if passed || destroyed[f.Target] {
						t.Fatalf("seed %d: %s of %s comes when a copy may be missing", seed, f.Kind(), f.Target)
					}
					destroyed[f.Target] = true
				}
			}
		}
		for _, k := range kinds {
			for _, target := range k.targets {
				if times[k.name] < 10 || !hit[k.name+string(target)] {
					t.Errorf("seed %d: %s came %d times; on %s: %t", seed, k.name, times[k.name], target, hit[k.name+string(target)])
				}
			}
		}
	}
}

func TestChoosingFaults(t *testing.T) {
	for _, choice := range []string{"kill:dn", "wipe:dn"} {
		for _, step := range rounds(t, 1, 1, choice)[0] {
			if len(step) == 0 || step[0].Kind()+":"+string(step[0].Target) != choice {
				t.Errorf("%s gave the step %v", choice, step)
			}
		}
	}
	for choice, want := range map[string]string{"kil": "no fault named", "flip-image:dn": "cannot hit"} {
		if _, err := NewSchedule(1, []string{choice}, time.Second); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", choice, err)
		}
	}
}
