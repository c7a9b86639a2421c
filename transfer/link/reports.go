package link

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
)

const (
	// maxListings bounds the full reports in progress, which is one for each NameNode. The oldest gives way.
	maxListings = 8
	// listingLife is how long a listing waits for a NameNode that stopped asking.
	listingLife = 5 * time.Minute
)

// reports serves full reports, chunk by chunk.
type reports struct {
	host        Host
	incarnation uint64
	clock       clock.Clock

	mu       sync.Mutex
	listings []*listing
}

type listing struct {
	report   uint64
	replicas []event.Replica
	expiry   clock.Timer
}

func (r *reports) chunk(request event.ReportRequest) event.ReportChunk {
	if request.Chunk == 0 {
		r.list(request.Report)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.listings, func(l *listing) bool { return l.report == request.Report })
	if at < 0 || request.Chunk < 0 || request.Chunk > len(r.listings[at].replicas)/event.MaxReplicas {
		return event.ReportChunk{Error: "the DataNode holds no such part of a report"}
	}
	l := r.listings[at]
	rest := l.replicas[request.Chunk*event.MaxReplicas:]
	last := len(rest) <= event.MaxReplicas
	if last {
		r.drop(l)
	}
	return event.ReportChunk{Incarnation: r.incarnation, Replicas: rest[:min(len(rest), event.MaxReplicas)], Last: last}
}

func (r *reports) list(report uint64) {
	l := &listing{report: report, replicas: r.host.Replicas()}
	slices.SortFunc(l.replicas, func(a, b event.Replica) int { return cmp.Compare(a.ID, b.ID) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.listings) == maxListings {
		r.drop(r.listings[0])
	}
	r.listings = append(r.listings, l)
	l.expiry = r.clock.AfterFunc(listingLife, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.drop(l)
	})
}

func (r *reports) drop(l *listing) {
	l.expiry.Stop()
	r.listings = slices.DeleteFunc(r.listings, func(other *listing) bool { return other == l })
}
