package fleet

import (
	"context"
	"slices"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Refresh reads the include, exclude and topology files again. On an error nothing changes.
func (f *Fleet) Refresh(ctx context.Context) error {
	lists, err := readHosts(ctx, f.options.IncludeFile, f.options.ExcludeFile)
	if err != nil {
		return err
	}
	if err := f.racks.reload(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts = lists
	for _, m := range f.slots[1:] {
		f.applyHosts(m)
		f.place(m)
		f.describe(m)
		if !m.dead && !lists.admits(m.node.Address) {
			f.bury(m, "it was taken off the list of hosts")
		}
	}
	return nil
}

func (f *Fleet) applyHosts(m *member) {
	if !f.hosts.exclude.has(m.status.Address) {
		m.admin = InService
	} else if m.admin == InService {
		m.admin = Decommissioning
	}
}

func (f *Fleet) finishDecommissions() {
	f.mu.RLock()
	candidates := slices.DeleteFunc(slices.Clone(f.slots[1:]), func(m *member) bool { return m.admin != Decommissioning })
	f.mu.RUnlock()
	for _, m := range candidates {
		if !f.drained(m) {
			continue
		}
		f.mu.Lock()
		if m.admin == Decommissioning {
			m.admin = Decommissioned
			f.describe(m)
			f.log.Info("a DataNode is decommissioned", "address", m.node.Name(), "node", m.id)
		}
		f.mu.Unlock()
	}
}

// drained reports whether a node can be switched off. Of a dead node we no longer know what it held, so it waits
// until no block at all is missing or short.
func (f *Fleet) drained(m *member) bool {
	f.mu.RLock()
	open, held, counts := f.blocks.Needing(blocks.Open), f.blocks.On(m.slot), f.blocks.Counts()
	known := m.inStep || m.dead && f.blocks.Held(m.slot) == 0 && counts.Missing+counts.UnderReplicated == 0
	f.mu.RUnlock()
	// Open blocks come first: one that is finished meanwhile then shows among the held ones.
	return known && f.every(open, func(r *blocks.Record) bool { return !slices.Contains(r.Pipeline, m.id) }) &&
		f.every(held, f.safeElsewhere)
}

func (f *Fleet) every(scan *blocks.Scan, holds func(*blocks.Record) bool) bool {
	all := true
	inSlices(f.mu.RLocker(), func() bool {
		return scan.Next(func(r *blocks.Record) bool {
			all = holds(r)
			return all
		})
	})
	return all
}

func (f *Fleet) safeElsewhere(r *blocks.Record) bool {
	if !r.Owned() {
		return true
	}
	elsewhere := 0
	for _, h := range r.Holdings {
		m := f.slots[h.Node]
		if h.Matches(r.Block) && m.admin == InService && m.inStep && !m.stale && !m.away && !f.deleting(h, r.ID) {
			elsewhere++
		}
	}
	return !r.Open() && elsewhere >= min(int(r.Replication), max(f.options.Replication, min(int(r.Replication), f.cluster.Size())))
}

// HoldsUpDecommission reports whether a block being written through these nodes keeps one of them from retiring.
func (f *Fleet) HoldsUpDecommission(pipeline []edit.NodeID) bool {
	return slices.ContainsFunc(pipeline, func(id edit.NodeID) bool {
		node := f.Node(id)
		return node != nil && node.Admin == Decommissioning
	})
}
