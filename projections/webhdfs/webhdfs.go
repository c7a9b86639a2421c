// Package webhdfs serves the NameNodes' half of Hadoop's REST API. It redirects what moves bytes to a DataNode, and
// turns the rest into calls on the NameNode's own RPC port, so that both interfaces obey the same rules.
package webhdfs

import (
	"errors"
	"net/http"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/projections/users"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Options configure the NameNode's half.
type Options struct {
	rest.Options
	// HomePrefix is the folder of users' home folders.
	HomePrefix string
}

// NameNode is what the API is served from.
type NameNode struct {
	RPC       string // As host:port.
	Fleet     *fleet.Fleet
	Users     *users.Directory
	BlockSize int64
}

// Mount adds the API to a site.
func Mount(site *port.Site, node NameNode, options Options) {
	served, ways := map[string]rest.Operation{}, &accesses{rpc: node.RPC, open: map[caller]*access{}}
	for name, operation := range operations {
		served[name] = func(w http.ResponseWriter, r *rest.Request) error {
			if r.RealUser != "" {
				// The RPC port would judge this host's address, and not the caller's.
				if err := node.Users.Authorize(r.RealUser, r.User, r.Caller); err != nil {
					return ipc.Errorf(wire.AuthorizationException, "%v", err)
				}
			}
			a, err := ways.take(caller{r.User, r.CallerContext()})
			if err != nil {
				return err
			}
			defer ways.give(a)
			return operation(&call{Request: r, access: a, w: w, node: node, options: options})
		}
	}
	rest.Mount(site.Handle, options.Options, served)
}

var operations = map[string]func(*call) error{
	"GET OPEN":            redirectToData,
	"GET GETFILECHECKSUM": redirectToData,
	"POST APPEND":         redirectToData,
	"PUT CREATE":          redirectCreate,

	"GET GETFILESTATUS":         getFileStatus,
	"GET GETFILELINKSTATUS":     getFileStatus,
	"GET LISTSTATUS":            listStatus,
	"GET LISTSTATUS_BATCH":      listStatusBatch,
	"GET GETCONTENTSUMMARY":     getContentSummary,
	"GET GETQUOTAUSAGE":         getQuotaUsage,
	"GET GETFILEBLOCKLOCATIONS": getFileBlockLocations,
	"GET GET_BLOCK_LOCATIONS":   getLocatedBlocks,

	"GET GETHOMEDIRECTORY":    getHomeDirectory,
	"GET GETTRASHROOT":        getTrashRoot,
	"GET GETTRASHROOTS":       getTrashRoots,
	"GET GETSERVERDEFAULTS":   getServerDefaults,
	"GET GETSTATUS":           getStatus,
	"GET GETDELEGATIONTOKEN":  getDelegationToken,
	"GET GETECPOLICY":         getECPolicy,
	"GET GETALLSTORAGEPOLICY": getAllStoragePolicies,
	"GET GETSTORAGEPOLICY":    getStoragePolicy,

	"PUT MKDIRS":                mkdirs,
	"PUT RENAME":                rename,
	"DELETE DELETE":             deletePath,
	"POST CONCAT":               concat,
	"POST TRUNCATE":             truncate,
	"PUT SETREPLICATION":        setReplication,
	"PUT SETOWNER":              setOwner,
	"PUT SETPERMISSION":         setPermission,
	"PUT SETTIMES":              setTimes,
	"PUT SETQUOTA":              setQuota,
	"PUT SETQUOTABYSTORAGETYPE": setTypeQuota,
	"PUT SETSTORAGEPOLICY":      setStoragePolicy,
	"POST UNSETSTORAGEPOLICY":   func(c *call) error { return c.files.SetStoragePolicy(c.Context(), c.Path, "") },

	"GET CHECKACCESS":      checkAccess,
	"GET GETACLSTATUS":     getACLStatus,
	"PUT SETACL":           changeACL((*client.Client).SetACL, true),
	"PUT MODIFYACLENTRIES": changeACL((*client.Client).ModifyACL, true),
	"PUT REMOVEACLENTRIES": changeACL((*client.Client).RemoveACLEntries, false),
	"PUT REMOVEDEFAULTACL": func(c *call) error { return c.files.RemoveDefaultACL(c.Context(), c.Path) },
	"PUT REMOVEACL":        func(c *call) error { return c.files.RemoveACL(c.Context(), c.Path) },
	"GET GETXATTRS":        getXAttrs,
	"GET LISTXATTRS":       listXAttrs,
	"PUT SETXATTR":         setXAttr,
	"PUT REMOVEXATTR":      removeXAttr,

	"PUT ALLOWSNAPSHOT":                 func(c *call) error { return c.files.AllowSnapshots(c.Context(), c.Path) },
	"PUT DISALLOWSNAPSHOT":              func(c *call) error { return c.files.DisallowSnapshots(c.Context(), c.Path) },
	"PUT CREATESNAPSHOT":                createSnapshot,
	"PUT RENAMESNAPSHOT":                renameSnapshot,
	"DELETE DELETESNAPSHOT":             deleteSnapshot,
	"GET GETSNAPSHOTDIFF":               getSnapshotDiff,
	"GET GETSNAPSHOTDIFFLISTING":        getSnapshotDiffListing,
	"GET GETSNAPSHOTTABLEDIRECTORYLIST": getSnapshottables,
	"GET GETSNAPSHOTLIST":               getSnapshots,
}

// A call is one request.
type call struct {
	*rest.Request
	*access
	w       http.ResponseWriter
	node    NameNode
	options Options
}

// invoke makes an RPC, unless a parameter was wrong.
func (c *call) invoke(method string, request, response proto.Message) error {
	return c.do(func() error {
		_, err := c.rpc.Invoke(c.Context(), &ipc.Invocation{Method: method, CallerContext: c.CallerContext()}, request, response)
		return err
	})
}

// do acts, unless a parameter was wrong.
func (c *call) do(act func() error) error {
	if err := c.Err(); err != nil {
		return err
	}
	return act()
}

// reply answers with a value, unless err is set.
func (c *call) reply(name string, value any, err error) error {
	if err == nil {
		rest.Reply(c.w, name, value)
	}
	return err
}

// replyWhether answers a call that the NameNode may refuse with a plain false.
func (c *call) replyWhether(err error) error {
	if errors.Is(err, client.ErrRefused) {
		return c.reply("boolean", false, nil)
	}
	return c.reply("boolean", true, err)
}

// each converts a list, and never gives nil, which JSON would spell as null.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
