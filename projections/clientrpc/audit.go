package clientrpc

import (
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/audit"
)

// audited has the calls that leave no edit and yet belong in the audit log, with Apache's name for each where that
// is not the call's own.
var audited = map[string]string{
	"getBlockLocations": "open", "getLocatedFileInfo": "open", "getFileInfo": "getfileinfo", "getFileLinkInfo": "getfileinfo",
	"getListing": "listStatus", "getContentSummary": "contentSummary", "getQuotaUsage": "quotaUsage",
	"isFileClosed": "", "getAclStatus": "", "getXAttrs": "", "listXAttrs": "", "getStoragePolicy": "", "getEZForPath": "",
	"getSnapshotDiffReport": "computeSnapshotDiff", "getSnapshotDiffReportListing": "computeSnapshotDiff", "listDeleted": "",
	"getSnapshottableDirListing": "listSnapshottableDirectory", "getSnapshotListing": "ListSnapshot",
	"getDatanodeReport": "datanodeReport", "getDatanodeStorageReport": "", "listOpenFiles": "", "listCorruptFileBlocks": "",
	"metaSave": "", "setSafeMode": "", "saveNamespace": "", "rollEdits": "rollEditLog", "restoreFailedStorage": "", "refreshNodes": "",
	"transitionToActive": "", "transitionToStandby": "", "transitionToObserver": "",
	"refreshUserToGroupsMappings": "", "refreshSuperUserGroupsConfiguration": "",
}

// Reply answers the call.
func (c *call) Reply(response proto.Message) {
	c.audit(nil)
	c.span.End(nil)
	c.Call.Reply(response)
}

// audit records a read that succeeded, and any call that was refused for want of rights.
func (c *call) audit(err error) {
	if c.options.Audit == nil {
		return
	}
	command, isRead := audited[c.method]
	if command == "" {
		command = strings.TrimSuffix(c.method, "2") // Both renames are "rename".
	}
	if err == nil && isRead || errors.Is(err, namespace.Denied) {
		c.options.Audit.Record(audit.Call{
			Allowed: err == nil, User: c.User, RealUser: c.RealUser, Address: c.who.Address, Context: c.who.Context, Command: command,
			Source: firstText(c.request, "src", "path", "trg", "snapshot_root"), Dest: firstText(c.request, "dst"),
		})
	}
}

// firstText returns the first of the named fields that the request has.
func firstText(request proto.Message, names ...protoreflect.Name) string {
	message := request.ProtoReflect()
	for _, name := range names {
		if field := message.Descriptor().Fields().ByName(name); field != nil {
			return message.Get(field).String()
		}
	}
	return ""
}
