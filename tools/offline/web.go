package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// A query is a request about a path that exists.
type query struct {
	*rest.Request
	w      http.ResponseWriter
	view   *namespace.View
	status namespace.Status
}

var queries = map[string]func(*query) error{
	"GETFILESTATUS": func(q *query) error { return q.reply("FileStatus", describe(&q.status)) },
	"LISTSTATUS": func(q *query) error { //nolint:unparam // The table fixes the signature.
		listStatus(q)
		return nil
	},
	"GETCONTENTSUMMARY": contentSummary, "GETACLSTATUS": aclStatus,
	"GETXATTRS": getXAttrs, "LISTXATTRS": listXAttrs,
}

// serve answers WebHDFS's questions about metadata until ctx ends. Like Apache's viewer, it checks no permission.
func serve(ctx context.Context, env *cli.Env, view *namespace.View, address string) error {
	var reading sync.RWMutex // The view's memory must outlast every request.
	stopped := false
	defer func() {
		reading.Lock()
		defer reading.Unlock()
		stopped = true
	}()
	operations := map[string]rest.Operation{}
	for name, answer := range queries {
		operations["GET "+name] = func(w http.ResponseWriter, r *rest.Request) error {
			reading.RLock()
			defer reading.RUnlock()
			if stopped {
				return http.ErrServerClosed
			}
			status, err := view.Stat(reader, r.Path)
			if err != nil {
				return ipc.Errorf(wire.FileNotFoundException, "%v", err)
			}
			return answer(&query{r, w, view, status})
		}
	}
	guard, err := env.Config.Guard()
	if err != nil {
		return err
	}
	site, err := guard.OpenSite("the viewer", port.Web{HTTP: address})
	if err != nil {
		return err
	}
	rest.Mount(site.Handle, rest.Options{}, operations)
	site.Serve()
	fmt.Fprintf(env.Stdout, "serving webhdfs://%s/ until Ctrl-C\n", site.Addr().HTTP)
	<-ctx.Done()
	return site.Close()
}

func (q *query) reply(name string, value any) error {
	rest.Reply(q.w, name, value)
	return nil
}

func octal(mode edit.Mode) string { return strconv.FormatUint(uint64(mode), 8) }

func describe(s *namespace.Status) rest.Object {
	object := rest.Object{
		"accessTime": s.Accessed, "blockSize": s.BlockSize, "childrenNum": s.Children, "fileId": s.ID, "group": s.Group,
		"length": s.Length, "modificationTime": s.Modified, "owner": s.Owner, "pathSuffix": s.Name, "permission": octal(s.Mode),
		"replication": s.Replication, "storagePolicy": s.Policy, "type": typeName(s),
	}
	if s.HasACL {
		object["aclBit"] = true
	}
	return object
}

// listStatus streams, as a folder may have a million entries.
func listStatus(q *query) {
	q.w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(q.w, `{"FileStatuses":{"FileStatus":[`)
	encoder, comma := json.NewEncoder(q.w), ""
	_, _ = q.view.List(reader, q.Path, "", func(s *namespace.Status) bool { // The path exists.
		_, _ = io.WriteString(q.w, comma)
		comma = ","
		return encoder.Encode(describe(s)) == nil
	})
	_, _ = io.WriteString(q.w, "]}}\n") // The caller has gone.
}

func contentSummary(q *query) error {
	s, err := q.view.Summary(reader, q.Path)
	if err != nil {
		return err
	}
	return q.reply("ContentSummary", rest.Object{
		"directoryCount": s.Folders, "fileCount": s.Files, "length": s.Length, "spaceConsumed": s.Space,
		"quota": s.Quota.Names, "spaceQuota": s.Quota.Space,
	})
}

func aclStatus(q *query) error {
	entries := []string{}
	for _, entry := range q.view.Inspect(q.status.ID).ACL {
		entries = append(entries, aclText(entry))
	}
	return q.reply("AclStatus", rest.Object{
		"owner": q.status.Owner, "group": q.status.Group, "entries": entries,
		"stickyBit": q.status.Mode&edit.Sticky != 0, "permission": octal(q.status.Mode),
	})
}

func (q *query) xattrs() (names []string, values map[string]string) {
	names, values = []string{}, map[string]string{}
	for _, attribute := range q.view.Inspect(q.status.ID).XAttrs {
		name := strings.ToLower(spaceName(attribute.Space)) + "." + attribute.Name
		names, values[name] = append(names, name), attribute.Value
	}
	return names, values
}

func getXAttrs(q *query) error {
	encode := client.XAttrEncoder(cmp.Or(q.Text("encoding"), "text"))
	if encode == nil {
		return ipc.Errorf(wire.IllegalArgumentException, "encoding: want text, hex or base64")
	}
	names, values := q.xattrs()
	wanted := q.Query["xattr.name"]
	if wanted == nil {
		wanted = names
	}
	found := []rest.Object{}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return errors.New("At least one of the attributes provided was not found.")
		}
		found = append(found, rest.Object{"name": name, "value": encode([]byte(values[name]))})
	}
	return q.reply("XAttrs", found)
}

// listXAttrs answers with a list in JSON inside a JSON string, as clients expect.
func listXAttrs(q *query) error {
	names, _ := q.xattrs()
	list, err := json.Marshal(names)
	if err != nil {
		return err
	}
	return q.reply("XAttrNames", string(list))
}
