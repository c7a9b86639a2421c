// Package clientrpc serves Hadoop's protocols from a NameNode. Each call is a small function that translates a request
// for the NameNode's one read path or one write path.
package clientrpc

import (
	"log/slog"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/projections/audit"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/users"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Options configure the protocols.
type Options struct {
	Disk   disk.Disk
	Clock  clock.Clock
	Log    *slog.Logger
	Tracer tracing.Tracer

	// Secret signs block access tokens, which are good for TokenLifetime.
	Secret        []byte
	TokenLifetime time.Duration

	Defaults   Defaults
	ListLimit  int        // Entries in one page of a listing.
	EventLimit int        // Events after which an inotify poll is answered.
	Audit      *audit.Log // Nil for none.
	LogFolder  string     // Where metaSave writes.
	// Users reads the settings on groups and proxy users, at the start and at each refresh.
	Users func() (users.Settings, error)
}

// Defaults are what the server suggests to clients.
type Defaults struct {
	BlockSize        int64
	Replication      int
	BytesPerChecksum int
	Checksum         wire.ChecksumType
	PacketSize       int
	BufferSize       int
	TrashInterval    time.Duration
}

type service struct {
	node       *namenode.NameNode
	options    Options
	users      *users.Directory
	keys       *token.Keys
	fileSystem event.Identity
}

// Routes returns the handlers of every protocol that a NameNode speaks, and the directory of users that they go by.
func Routes(node *namenode.NameNode, options Options) (ipc.Routes, *users.Directory, error) {
	settings, err := options.Users()
	if err != nil {
		return nil, nil, err
	}
	keys, err := token.NewKeys(options.Secret)
	if err != nil {
		return nil, nil, err
	}
	s := &service{
		node: node, options: options, users: users.New(settings, options.Clock.Now, options.Log),
		keys: keys, fileSystem: event.Identity{Cluster: node.Identity().ClusterID, Pool: node.Identity().PoolID},
	}
	routes := ipc.Routes{}
	for protocol, methods := range protocols {
		routes[protocol] = map[string]ipc.Handler{}
		for name, method := range methods {
			routes[protocol][name] = method(s, name)
		}
	}
	return routes, s.users, nil
}

var protocols = map[string]map[string]method{
	wire.ClientProtocol: {
		"getFileInfo":           reading(getFileInfo),
		"getFileLinkInfo":       reading(getFileLinkInfo),
		"getLocatedFileInfo":    direct(getLocatedFileInfo),
		"getListing":            direct(getListing),
		"getBlockLocations":     direct(getBlockLocations),
		"getPreferredBlockSize": reading(getPreferredBlockSize),
		"isFileClosed":          reading(isFileClosed),
		"getContentSummary":     walking(getContentSummary),
		"getQuotaUsage":         onActive(getQuotaUsage),

		"mkdirs":         direct(mkdirs),
		"rename":         direct(rename),
		"rename2":        direct(rename2),
		"delete":         direct(deletePath),
		"concat":         direct(concat),
		"setTimes":       direct(setTimes),
		"setReplication": direct(setReplication),
		"setQuota":       direct(setQuota),

		"create":                 direct(create),
		"append":                 direct(appendFile),
		"truncate":               direct(truncate),
		"addBlock":               direct(addBlock),
		"abandonBlock":           direct(abandonBlock),
		"getAdditionalDatanode":  direct(getAdditionalDatanode),
		"updateBlockForPipeline": direct(updateBlockForPipeline),
		"updatePipeline":         direct(updatePipeline),
		"fsync":                  direct(fsync),
		"complete":               direct(complete),
		"renewLease":             direct(renewLease),
		"recoverLease":           direct(recoverLease),
		"reportBadBlocks":        onActive(reportBadBlocks),

		"setPermission":    direct(setPermission),
		"setOwner":         direct(setOwner),
		"checkAccess":      reading(checkAccess),
		"getAclStatus":     reading(getACLStatus),
		"setAcl":           direct(setACL),
		"modifyAclEntries": direct(modifyACLEntries),
		"removeAclEntries": direct(removeACLEntries),
		"removeDefaultAcl": direct(removeDefaultACL),
		"removeAcl":        direct(removeACL),
		"setXAttr":         direct(setXAttr),
		"removeXAttr":      direct(removeXAttr),
		"getXAttrs":        reading(getXAttrs),
		"listXAttrs":       reading(listXAttrs),

		"setStoragePolicy":   direct(setStoragePolicy),
		"unsetStoragePolicy": direct(unsetStoragePolicy),
		"getStoragePolicy":   reading(getStoragePolicy),
		"getStoragePolicies": reading(getStoragePolicies),

		"allowSnapshot":                direct(allowSnapshot),
		"disallowSnapshot":             direct(disallowSnapshot),
		"createSnapshot":               direct(createSnapshot),
		"renameSnapshot":               direct(renameSnapshot),
		"deleteSnapshot":               direct(deleteSnapshot),
		"getSnapshottableDirListing":   walking(getSnapshottableDirListing),
		"getSnapshotListing":           walking(getSnapshotListing),
		"getSnapshotDiffReport":        walking(getSnapshotDiffReport),
		"getSnapshotDiffReportListing": walking(getSnapshotDiffReportListing),
		"listDeleted":                  walking(listDeleted),
		"undelete":                     direct(undelete),
		"purgeDeleted":                 onActive(purgeDeleted),

		"getServerDefaults":      reading(getServerDefaults),
		"getEZForPath":           reading(getEZForPath),
		"getErasureCodingPolicy": reading(getErasureCodingPolicy),
		"getEnclosingRoot":       reading(getEnclosingRoot),
		"getDataEncryptionKey":   reading(getDataEncryptionKey),
		"getDelegationToken":     onActive(getDelegationToken),

		"getFsStats":                reading(getFsStats),
		"getFsReplicatedBlockStats": reading(getFsReplicatedBlockStats),
		"getFsECBlockGroupStats":    reading(getFsECBlockGroupStats),
		"getDatanodeReport":         onAnyRole(privileged(getDatanodeReport)),
		"getDatanodeStorageReport":  onAnyRole(privileged(getDatanodeStorageReport)),
		"getSlowDatanodeReport":     onAnyRole(privileged(getSlowDatanodeReport)),
		"listOpenFiles":             walking(privileged(listOpenFiles)),
		"listCorruptFileBlocks":     onActive(privileged(listCorruptFileBlocks)),
		"metaSave":                  onActive(privileged(metaSave)),

		"getCurrentEditLogTxid": onAnyRole(privileged(getCurrentEditLogTxid)),
		"getEditsFromTxid":      onAnyRole(privileged(getEditsFromTxid)),

		"setSafeMode":          direct(setSafeMode),
		"saveNamespace":        onAnyRole(privileged(saveNamespace)),
		"rollEdits":            onActive(privileged(rollEdits)),
		"restoreFailedStorage": onAnyRole(privileged(restoreFailedStorage)),
		"refreshNodes":         onAnyRole(privileged(refreshNodes)),
		"getHAServiceState":    direct(getHAServiceState),
		"msync":                direct(msync),
	},
	wire.HAServiceProtocol: {
		"getServiceStatus":     direct(getServiceStatus),
		"monitorHealth":        onAnyRole(privileged(monitorHealth)),
		"transitionToActive":   onAnyRole(privileged(transitionToActive)),
		"transitionToStandby":  onAnyRole(privileged(transitionToStandby)),
		"transitionToObserver": onAnyRole(privileged(transitionToObserver)),
	},
	wire.ZKFCProtocol: {
		"gracefulFailover": onAnyRole(privileged(gracefulFailover)),
		"cedeActive":       onAnyRole(privileged(cedeActive)),
	},
	wire.GetUserMappingsProtocol: {
		"getGroupsForUser": onAnyRole(getGroupsForUser),
	},
	wire.RefreshMappingsProtocol: {
		"refreshUserToGroupsMappings":         onAnyRole(privileged(refreshUserToGroupsMappings)),
		"refreshSuperUserGroupsConfiguration": onAnyRole(privileged(refreshSuperUserGroupsConfiguration)),
	},
}
