package namenode

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

const (
	// startupPatience is how long a call is held while the DataNodes report.
	startupPatience = 10 * time.Second
	// firstReports is how long after start-up the running DataNodes are sure to have reported.
	firstReports = 30 * time.Second
	// safeModePeriod is how often safe mode is reviewed, besides after each report.
	safeModePeriod = 250 * time.Millisecond
)

// SafeModeOptions say when a starting NameNode takes writes.
type SafeModeOptions struct {
	Threshold    float64 // The share of blocks that must have been reported.
	MinDataNodes int
	// Extension is how long the other replicas then have to be reported, before repair begins. Writes do not wait for it.
	Extension time.Duration
}

// safeMode is this NameNode's own condition, and never an edit.
type safeMode struct {
	on       atomic.Bool // For any of the reasons below.
	starting atomic.Bool

	mu         sync.Mutex
	manual     bool
	lowOnSpace bool
	future     bool // DataNodes hold replicas that this history never issued.

	repairFrom      time.Time
	firstReportsEnd time.Time
}

// changeSafeMode passes a change on to repair and to the calls that are held.
func (n *NameNode) changeSafeMode(change func(*safeMode)) {
	s := &n.safeMode
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
	on := s.starting.Load() || s.manual || s.lowOnSpace || s.future
	n.fleet.PauseRepair(on || n.clock.Now().Before(s.repairFrom))
	if s.on.Swap(on) != on {
		n.log.Info("safe mode", "on", on)
		n.changed.raise()
	}
}

func (n *NameNode) watchSafeMode(ctx context.Context) {
	ticker := n.clock.NewTicker(safeModePeriod)
	defer ticker.Stop()
	for {
		reported := n.reported.next()
		n.reviewSafeMode(n.isActive)
		select {
		case <-reported:
		case <-ticker.C():
		case <-ctx.Done():
			return
		}
	}
}

func (n *NameNode) reviewSafeMode(leased func() bool) {
	// The totals count as the future whatever has not been applied yet, so only the lease's holder can believe them.
	caughtUp, active := n.caughtUp.Load(), leased()
	totals, lowOnSpace := n.fleet.Totals(), n.checkpoints.LowOnSpace()
	active = active && leased()
	n.changeSafeMode(func(s *safeMode) {
		s.lowOnSpace = lowOnSpace
		if active {
			s.noteFuture(totals.Future > 0, n.clock.Now())
		} else if totals.Future == 0 {
			s.future = false // A later active has given them up.
		}
		if s.starting.Load() && caughtUp && n.missingReports(&totals) == "" {
			s.starting.Store(false)
			if totals.Finished > 0 {
				s.repairFrom = n.clock.Now().Add(n.options.SafeMode.Extension)
			}
		}
	})
}

// noteFuture believes only the first reports that an active hears. Later, one stray replica must not stop all writes.
func (s *safeMode) noteFuture(found bool, now time.Time) {
	if s.firstReportsEnd.IsZero() || s.starting.Load() {
		s.firstReportsEnd = now.Add(firstReports)
	}
	s.future = found && (s.future || now.Before(s.firstReportsEnd))
}

// missingReports says what a starting NameNode still waits for, or is empty.
func (n *NameNode) missingReports(totals *fleet.Totals) string {
	options := n.options.SafeMode
	if needed := int64(math.Ceil(options.Threshold * float64(totals.Finished))); totals.Safe < needed {
		return fmt.Sprintf("The reported blocks %d needs additional %d blocks to reach the threshold %.4f of total blocks %d.",
			totals.Safe, needed-totals.Safe, options.Threshold, totals.Finished)
	}
	if totals.Live < options.MinDataNodes {
		return fmt.Sprintf("%d DataNodes are live, and %d are needed.", totals.Live, options.MinDataNodes)
	}
	return ""
}

// InSafeMode tells whether writes are refused.
func (n *NameNode) InSafeMode() bool { return n.safeMode.on.Load() }

// SafeModeTip says why safe mode is on, and what ends it.
func (n *NameNode) SafeModeTip() string {
	totals, s := n.fleet.Totals(), &n.safeMode
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.lowOnSpace:
		return "The disk of the NameNode's folders is nearly full. Safe mode ends by itself once there is room."
	case s.future:
		return fmt.Sprintf("DataNodes hold %d bytes in %d blocks that are newer than this namespace, as after a restore from an image. "+
			`To give them up for good, use "hdfs dfsadmin -safemode forceExit".`, totals.FutureBytes, totals.Future)
	case s.manual:
		return `It was turned on manually. Use "hdfs dfsadmin -safemode leave" to turn safe mode off.`
	case !s.starting.Load():
		return ""
	case !n.caughtUp.Load():
		return "The NameNode is reading its journal."
	}
	return n.missingReports(&totals) + " Safe mode will be turned off automatically once the thresholds have been reached."
}

// safeModeObstacle holds a call while the NameNode starts, since that passes by itself.
func (n *NameNode) safeModeObstacle(refusal, path string) *obstacle {
	kind, blocked := ErrSafeMode, &obstacle{wake: &n.changed}
	if n.safeMode.starting.Load() {
		if blocked.patience = startupPatience; n.options.HighlyAvailable() {
			kind = ErrBusy
		}
	}
	blocked.err = refuse(kind, "%s%s. Name node is in safe mode.\n%s", refusal, path, n.SafeModeTip())
	return blocked
}

// readToWrite is ReadActive for the first step of a write.
func (n *NameNode) readToWrite(call Call, refusal, path string, serve func(*namespace.View)) {
	n.read(call, true, func(view *namespace.View) *obstacle {
		if n.InSafeMode() {
			return n.safeModeObstacle(refusal, path)
		}
		serve(view)
		return nil
	})
}

// EnterSafeMode refuses writes until LeaveSafeMode.
func (n *NameNode) EnterSafeMode() { n.changeSafeMode(func(s *safeMode) { s.manual = true }) }

// LeaveSafeMode stops waiting for reports too. Only force gives up replicas that are newer than the namespace.
func (n *NameNode) LeaveSafeMode(ctx context.Context, force bool) error {
	if force && n.isActive() {
		caller, highest := n.ownCaller(), n.fleet.Totals().Highest
		_, err := n.Mutate(ctx, Mutation{Caller: caller, despiteSafeMode: true, Decide: func(tree *namespace.Tree) (*edit.Edit, error) {
			return tree.RaiseFloors(caller, highest.ID, highest.Stamp), nil
		}})
		if err != nil {
			return err
		}
	}
	n.reviewSafeMode(n.isActive)
	n.changeSafeMode(func(s *safeMode) {
		s.manual, s.repairFrom = false, time.Time{}
		s.starting.Store(false)
	})
	return nil
}
