package web

import (
	"fmt"
	"strings"

	"github.com/tuskfs/tuskfs/projections/namenode"
)

// A problem is severe if it stops reads or writes now. The others have used up some redundancy.
type problem struct {
	Severe bool   `json:"severe"`
	Text   string `json:"text"`
}

type problems []problem

const severe, mild = true, false

func (p *problems) addIf(found, isSevere bool, format string, args ...any) {
	if found {
		*p = append(*p, problem{isSevere, fmt.Sprintf(format, args...)})
	}
}

func (p *problems) addCount(count int64, isSevere bool, one, many string) {
	p.addIf(count == 1, isSevere, "1 %s.", one)
	p.addIf(count > 1, isSevere, "%d %s.", count, many)
}

// problemsOf lists what is broken now. The failures that build up quietly are for `tuskfs doctor`.
func problemsOf(own *namenode.Stats, nodes []sighting) problems {
	found := problems{}
	found.addNameNodes(nodes)

	found.addIf(own.JournalError != "", severe, "This NameNode cannot reach a majority of the JournalNodes.")
	for _, member := range own.Journal.Members {
		found.addIf(member.Error != "", mild, "JournalNode %s does not answer.", member.Address)
		found.addIf(member.Error == "" && !member.Voting, mild, "JournalNode %s is catching up, and cannot vote yet.", member.Address)
	}

	var failedVolumes int64
	for _, node := range own.DataNodes {
		failedVolumes += int64(node.FailedVolumes)
	}
	found.addIf(own.Fleet.Live == 0, severe, "No DataNode is alive.")
	found.addCount(own.LostDataNodes(), mild, "DataNode is dead", "DataNodes are dead")
	found.addCount(int64(own.Fleet.Stale), mild, "DataNode is late with its heartbeats", "DataNodes are late with their heartbeats")
	found.addCount(failedVolumes, mild, "volume has failed", "volumes have failed")
	found.addCount(own.Missing, severe, "block has no good replica", "blocks have no good replica")
	found.addCount(own.UnderReplicated, mild, "block has too few replicas", "blocks have too few replicas")
	return found
}

func (p *problems) addNameNodes(nodes []sighting) {
	anyActive := false
	for _, node := range nodes {
		p.addIf(node.Status == nil, mild, "NameNode %s does not answer.", node.Name)
		if status := node.Status; status != nil {
			active := status.Role == namenode.Active
			anyActive = anyActive || active
			p.addIf(status.SafeMode != "", active, "NameNode %s is in safe mode. %s", node.Name, status.SafeMode)
			p.addIf(len(status.FailedFolders) > 0, mild, "NameNode %s cannot use %s.", node.Name, strings.Join(status.FailedFolders, ", "))
		}
	}
	p.addIf(!anyActive, severe, "No NameNode that answers is active.")
}
