package event

import (
	"encoding/hex"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Subjects names the bus subjects of one file system. Several may share a bus.
type Subjects struct{ prefix string }

// SubjectsOf gives the subjects of the file system whose journal has the given name. The name is written in
// hexadecimal, so that it can never be a wildcard. The 1 is the version of these messages.
func SubjectsOf(journal string) Subjects {
	return Subjects{prefix: "fleet.1.x" + hex.EncodeToString([]byte(journal)) + "."}
}

// Updates carries every DataNode's Update.
func (s Subjects) Updates() string { return s.prefix + "updates" }

// RollCall carries empty messages that ask every DataNode for a heartbeat.
func (s Subjects) RollCall() string { return s.prefix + "rollcall" }

// Ping takes empty requests, which the DataNode answers at once.
func (s Subjects) Ping(node edit.NodeID) string { return s.prefix + "ping." + node.String() }

// Command carries a DataNode's Command.
func (s Subjects) Command(node edit.NodeID) string { return s.prefix + "command." + node.String() }

// Report takes a ReportRequest and answers with a ReportChunk.
func (s Subjects) Report(node edit.NodeID) string { return s.prefix + "report." + node.String() }

// Recovery takes a RecoveryRequest and answers with a RecoveryReply.
func (s Subjects) Recovery(node edit.NodeID) string { return s.prefix + "recovery." + node.String() }
