package fault

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// trial is a fault in progress.
type trial struct {
	Fault
	ctx     context.Context
	cluster *cluster.Cluster
	log     *slog.Logger
	random  *rand.Rand
	victim  *cluster.Node // Nil if it has no single one.
	begun   func()
	missed  bool // It met no packet, disk call or process.
}

// Recorder notes faults in the clients' history.
type Recorder interface {
	// Fault is called before one begins, and says whether it may take replicas' bytes that were not synced.
	Fault(name string, dropsUnsynced bool) (end func())
}

// Run returns once each of the step's faults has begun and ended, with those that met anything to break. The daemons may
// still be starting.
func (s Step) Run(ctx context.Context, c *cluster.Cluster, recorder Recorder, log *slog.Logger) (hits Step, err error) {
	group, ctx := errgroup.WithContext(ctx)
	var trials []*trial
	for _, f := range s {
		begun := make(chan struct{})
		t := &trial{Fault: f, ctx: ctx, cluster: c, log: log, random: rand.New(rand.NewPCG(f.seed, 0)), begun: sync.OnceFunc(func() { close(begun) })}
		trials = append(trials, t)
		t.sleep(f.After)
		t.chooseVictim()
		group.Go(func() error {
			defer t.begun()
			defer recorder.Fault(f.Kind()+" "+t.victimName(), f.dropsUnsynced())()
			if err := f.kind.run(t); err != nil {
				return fmt.Errorf("%s of %s: %w", f.Kind(), t.victimName(), err)
			}
			log.Info("mended", "fault", f.Kind(), "on", t.victimName(), "missed", t.missed)
			return nil
		})
		<-begun
	}
	err = group.Wait()
	for _, t := range trials {
		if !t.missed {
			hits = append(hits, t.Fault)
		}
	}
	return hits, err
}

// chooseVictim favours the active, where most can go wrong.
func (t *trial) chooseVictim() {
	if t.Target == everything {
		return
	}
	t.victim = oneOf(t.random, t.cluster.Nodes(t.Target)...)
	if t.Target == layout.NameNode && t.random.IntN(2) == 0 {
		if active := t.cluster.Active(t.ctx); active != nil {
			t.victim = active
		}
	}
}

func (t *trial) victimName() string {
	if t.victim == nil {
		return string(t.Target)
	}
	return t.victim.Name
}

// begin lets the step go on to its next fault.
func (t *trial) begin(details string) {
	t.log.Info("fault", "fault", t.Kind(), "on", t.victimName(), "for", t.Lasts, "details", details)
	t.begun()
}

func (t *trial) hold(format string, details ...any) {
	t.begin(fmt.Sprintf(format, details...))
	t.sleep(t.Lasts)
}

// sleep ends early with the campaign, whose next step notices.
func (t *trial) sleep(d time.Duration) { _ = clock.Sleep(t.ctx, clock.Real{}, d) }
