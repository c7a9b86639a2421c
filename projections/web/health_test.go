package web

import (
	"slices"
	"testing"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/projections/namenode"
)

func TestEachFaultGivesItsProblem(t *testing.T) {
	type stats = namenode.Stats
	for want, harm := range map[problem]func(*stats){
		{severe, "NameNode nn1 is in safe mode. Why."}:                         func(s *stats) { s.SafeMode = "Why." },
		{mild, "NameNode nn1 cannot use /a, /b."}:                              func(s *stats) { s.FailedFolders = []string{"/a", "/b"} },
		{severe, "This NameNode cannot reach a majority of the JournalNodes."}: func(s *stats) { s.JournalError = "no quorum" },
		{mild, "JournalNode j:1 is catching up, and cannot vote yet."}:         func(s *stats) { s.Journal.Members[0].Voting = false },
		{severe, "No DataNode is alive."}:                                      func(s *stats) { s.Fleet.Live = 0 },
		{mild, "1 DataNode is dead."}:                                          func(s *stats) { s.DataNodes[0].Dead = true },
		{mild, "2 DataNodes are late with their heartbeats."}:                  func(s *stats) { s.Fleet.Stale = 2 },
		{mild, "1 volume has failed."}:                                         func(s *stats) { s.DataNodes[0].FailedVolumes = 1 },
		{severe, "3 blocks have no good replica."}:                             func(s *stats) { s.Missing = 3 },
		{mild, "1 block has too few replicas."}:                                func(s *stats) { s.UnderReplicated = 1 },
	} {
		own := stats{DataNodes: []namenode.DataNodeStats{{}, {Dead: true, Admin: fleet.Decommissioned}}} // A retired one is no fault.
		own.Role, own.Fleet.Live, own.Journal.Members = namenode.Active, 1, []journal.MemberStatus{{Address: "j:1", Voting: true}}
		harm(&own)
		if got := problemsOf(&own, []sighting{{Name: "nn1", Status: &own.Status}}); !slices.Equal(got, problems{want}) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
