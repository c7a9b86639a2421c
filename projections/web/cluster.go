package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/projections/namenode"
)

const (
	statusPath = "/status"
	// surveyLife is how long one survey answers all readers, so that many cost the cluster no more than one.
	surveyLife = 500 * time.Millisecond
	// peerPatience is how long another NameNode has to give its status.
	peerPatience   = 2 * time.Second
	maxStatusBytes = 4 << 20
)

// A survey is the cluster as this NameNode sees it. It names no path, so anybody may read it.
type survey struct {
	Time      time.Time      `json:"time"`
	Own       namenode.Stats `json:"own"`
	NameNodes []sighting     `json:"nameNodes"`
	Problems  []problem      `json:"problems"`
}

// A sighting is a NameNode's status, or why it gave none.
type sighting struct {
	Name   string           `json:"name"`
	Self   bool             `json:"self,omitempty"`
	URL    string           `json:"url,omitempty"`
	Status *namenode.Status `json:"status,omitempty"`
	Error  string           `json:"error,omitempty"`
}

type recentSurvey struct {
	sync.Mutex
	latest *survey
}

func (s *site) status(w http.ResponseWriter, _ *http.Request) error { return reply(w, s.node.Status()) }

func (s *site) cluster(w http.ResponseWriter, r *http.Request) error {
	return reply(w, s.freshSurvey(context.WithoutCancel(r.Context())))
}

func (s *site) freshSurvey(ctx context.Context) *survey {
	s.survey.Lock()
	defer s.survey.Unlock()
	if s.survey.latest == nil || s.node.Clock.Now().Sub(s.survey.latest.Time) >= surveyLife {
		s.survey.latest = s.takeSurvey(ctx)
	}
	return s.survey.latest
}

// takeSurvey asks the journal before the peers, or the edits made meanwhile would count as their lag.
func (s *site) takeSurvey(ctx context.Context) *survey {
	own := s.node.Stats(ctx)
	nodes := make([]sighting, len(s.Peers))
	var asking sync.WaitGroup
	for i, peer := range s.Peers {
		asking.Go(func() {
			status, err := s.ask(ctx, peer)
			if nodes[i] = (sighting{Name: peer.Name, URL: s.HTTP.URL(peer.Web, "/"), Status: status}); err != nil {
				nodes[i].Error = err.Error()
			}
		})
	}
	asking.Wait()
	nodes = append(nodes, sighting{Name: s.Name, Self: true, Status: &own.Status})
	slices.SortFunc(nodes, func(a, b sighting) int { return strings.Compare(a.Name, b.Name) })
	return &survey{Time: s.node.Clock.Now(), Own: own, NameNodes: nodes, Problems: problemsOf(&own, nodes)}
}

func (s *site) ask(ctx context.Context, peer Peer) (*namenode.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	response, err := s.HTTP.Get(ctx, peer.Web, statusPath)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", peer.Web, response.Status)
	}
	var status namenode.Status
	if err := json.NewDecoder(io.LimitReader(response.Body, maxStatusBytes)).Decode(&status); err != nil {
		return nil, fmt.Errorf("%s: %w", peer.Web, err)
	}
	return &status, nil
}
