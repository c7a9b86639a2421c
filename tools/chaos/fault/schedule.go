package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// One fault in rarely lasts much longer than the others, so that leases expire and the journal is purged meanwhile.
const rarely, outageFactor = 16, 5

// Fault is one thing to break. Its victim and its details follow from its seed, and from who is active by then.
type Fault struct {
	Target layout.Kind
	// After is the pause between the beginning of the step's previous fault and that of this one.
	After, Lasts time.Duration

	kind *kind
	seed uint64
}

// Kind is one of Names.
func (f Fault) Kind() string { return f.kind.name }

func (f Fault) dropsUnsynced() bool {
	return f.kind.harm != losesNothing && (f.Target == layout.DataNode || f.Target == everything)
}

// Step is one fault, or several that overlap.
type Step []Fault

// Schedule deals out every pair of a fault and a kind of daemon before it repeats one.
type Schedule struct {
	random               *rand.Rand
	longest              time.Duration
	passing, destructive deck
}

type deck struct{ all, left []Fault }

// NewSchedule takes the faults to use, each as KIND or KIND:DAEMON, or none for all. Most last from a fifth of longest to all of it.
func NewSchedule(seed uint64, chosen []string, longest time.Duration) (*Schedule, error) {
	s := &Schedule{random: rand.New(rand.NewPCG(seed, 0)), longest: longest}
	if longest < 5*time.Millisecond {
		return nil, fmt.Errorf("a fault cannot be as short as %v", longest)
	}
	if len(chosen) == 0 {
		chosen = Names()
	}
	for _, choice := range chosen {
		name, target, narrowed := strings.Cut(choice, ":")
		index := slices.Index(Names(), name)
		if index < 0 {
			return nil, fmt.Errorf("there is no fault named %q: want some of %s", name, strings.Join(Names(), ","))
		}
		k, deck := &kinds[index], &s.passing
		if k.harm == losesStored {
			deck = &s.destructive
		}
		targets := k.targets
		if narrowed {
			if targets = []layout.Kind{layout.Kind(target)}; !slices.Contains(k.targets, targets[0]) {
				return nil, fmt.Errorf("%s cannot hit %q: want one of %v", name, target, k.targets)
			}
		}
		// One with a single target goes in twice, lest it be rare.
		for i := range max(2, len(targets)) {
			deck.all = append(deck.all, Fault{kind: k, Target: targets[i%len(targets)]})
		}
	}
	return s, nil
}

// Kinds lists the faults that it deals.
func (s *Schedule) Kinds() (names []string) {
	for _, f := range slices.Concat(s.passing.all, s.destructive.all) {
		names = append(names, f.Kind())
	}
	return slices.Compact(names)
}

// Round returns the steps to take between two healings, with up to overlap faults in each. Data is destroyed only at its
// start, while every copy is whole, and on one daemon of a kind at most: no more than that is promised to be survived.
func (s *Schedule) Round(steps, overlap int) []Step {
	round := make([]Step, steps)
	for range min(2, len(s.destructive.all)) {
		next := s.draw(&s.destructive)
		if slices.ContainsFunc(round[0], func(f Fault) bool { return f.Target == next.Target }) {
			s.destructive.left = append(s.destructive.left, next)
			break
		}
		next.After = 0
		round[0] = append(round[0], next)
	}
	for i := range round {
		if len(s.passing.all) == 0 {
			return round[:1]
		}
		for count := 1 + s.random.IntN(overlap); len(round[i]) < count; {
			round[i] = append(round[i], s.draw(&s.passing))
		}
		round[i][0].After = 0
	}
	return round
}

func (s *Schedule) draw(d *deck) Fault {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.all)
		s.random.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	next := d.left[0]
	d.left = d.left[1:]
	next.seed, next.After, next.Lasts = s.random.Uint64(), between(s.random, 0, s.longest/3), between(s.random, s.longest/5, s.longest)
	if s.random.IntN(rarely) == 0 {
		next.Lasts *= outageFactor
	}
	return next
}
