package acceptance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/fuzzing"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// inputsPerCluster keeps what earlier inputs did, such as a quota on the root, from shielding the code from later ones.
const inputsPerCluster = 1000

// A fuzzedCluster has the closed file /d/file, the open file /d/open, and the snapshot /d/.snapshot/s.
type fuzzedCluster struct {
	*minicluster.Cluster
	secret   string
	nameNode *ipc.Client
	pool     string
	inputs   int
}

func newFuzzedCluster(f *testing.F) *fuzzedCluster {
	c := &fuzzedCluster{secret: filepath.Join(f.TempDir(), "secret")}
	noError(f, config.CreateSecret(c.secret))
	f.Cleanup(func() { c.retire(f) })
	return c
}

// next readies the cluster for one more input.
func (c *fuzzedCluster) next(t *testing.T) {
	if c.inputs++; c.Cluster != nil && c.inputs%inputsPerCluster != 0 {
		return
	}
	c.retire(t)
	ctx, cancel := context.WithTimeout(context.Background(), testcluster.Patience)
	defer cancel()
	started, err := minicluster.Start(ctx, minicluster.Options{
		Dir: filepath.Join(filepath.Dir(c.secret), fmt.Sprint(c.inputs)), DataNodes: 1, MemoryDisks: true,
		Settings: config.SecretFile(c.secret), Log: slog.New(slog.DiscardHandler),
	})
	noError(t, err)
	files := started.Client()
	c.Cluster, c.nameNode = started, ipc.NewClient(started.Endpoints("nn1").RPC, wire.ClientProtocol, ipc.NewIdentity(files.User(), ""))
	c.pool, _ = openWithBlock(t, c.nameNode, "/d/open")["pool_id"].(string)
	noError(t, files.WriteFile(ctx, "/d/file", []byte("content")), files.AllowSnapshots(ctx, "/d"))
	_, err = files.CreateSnapshot(ctx, "/d", "s")
	noError(t, err)
}

// retire shows that every edit which the inputs made can be replayed.
func (c *fuzzedCluster) retire(t testing.TB) {
	if c.Cluster == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), testcluster.Patience)
	defer cancel()
	noError(t, c.nameNode.Close(), c.Restart(ctx, "nn1"))
	_, err := c.Client().Stat(ctx, "/")
	noError(t, err, c.Close())
	c.Cluster = nil
}

// FuzzCalls gives any bytes as the request to each of the NameNode's handlers.
func FuzzCalls(f *testing.F) {
	// Some calls wait for replicas that never come.
	const patience = 50 * time.Millisecond
	cluster, requests := newFuzzedCluster(f), requestTypes()
	methods := slices.Sorted(maps.Keys(requests))
	for i, method := range methods {
		odd := oddValues{
			Rand: rand.New(rand.NewPCG(uint64(i), 1)), texts: []string{"/d", "/d/file", "/d/open", "/d/new", "/d/.snapshot/s", "s"},
			sound: map[protoreflect.Name]any{"client_name": "holder", "holder": "holder", "file_id": uint64(0), "block_id": uint64(edit.FirstBlockID)},
		}
		for range 3 {
			encoded, err := proto.Marshal(odd.fill(requests[method].New()).Interface())
			noError(f, err)
			f.Add(uint8(i), encoded)
		}
	}
	f.Fuzz(func(t *testing.T, index uint8, encoded []byte) {
		cluster.next(t)
		defer fuzzing.Frugal(t, fuzzing.Large, len(encoded))()
		method := methods[int(index)%len(methods)]
		request := requests[method].New()
		if proto.Unmarshal(encoded, request.Interface()) != nil {
			request = new(emptypb.Empty).ProtoReflect()
			request.SetUnknown(encoded)
		}
		request.Range(func(_ protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			if message, ok := value.Interface().(protoreflect.Message); ok {
				if block, ok := message.Interface().(*wire.ExtendedBlock); ok {
					block.SetPoolId(cluster.pool) // No input could guess it.
				}
			}
			return true
		})
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		err := cluster.nameNode.Call(ctx, method, request.Interface(), new(emptypb.Empty))
		if errors.Is(err, context.DeadlineExceeded) {
			err = cluster.nameNode.Call(t.Context(), "msync", new(wire.MsyncRequest), new(emptypb.Empty))
		}
		if !handled(err) {
			t.Fatalf("%s: %v", method, err)
		}
	})
}

// FuzzWebHDFS sends any path and parameters to a NameNode and to a DataNode. It follows no redirect.
func FuzzWebHDFS(f *testing.F) {
	cluster, methods := newFuzzedCluster(f), []string{"GET", "PUT", "POST", "DELETE"}
	for line := range strings.Lines(webHDFSSeeds) {
		fields := strings.Fields(line)
		f.Add(uint8(slices.Index(methods, fields[0])), fields[1], fields[2])
	}
	f.Fuzz(func(t *testing.T, method uint8, path, query string) {
		cluster.next(t)
		defer fuzzing.Frugal(t, fuzzing.Large, len(path)+len(query))()
		for _, daemon := range []string{"nn1", "dn1"} {
			target := url.URL{Scheme: "http", Host: cluster.Endpoints(daemon).HTTP, Path: "/webhdfs/v1/" + path, RawQuery: query + "&user.name=" + cluster.Client().User()}
			request, err := http.NewRequestWithContext(t.Context(), methods[int(method)%len(methods)], target.String(), strings.NewReader("body"))
			if err != nil || strings.Contains(query, " ") {
				return // HTTP cannot carry it.
			}
			response, err := http.DefaultTransport.RoundTrip(request)
			noError(t, err) // The server hangs up after a panic.
			body, err := io.ReadAll(response.Body)
			if noError(t, err, response.Body.Close()); response.StatusCode >= http.StatusInternalServerError {
				t.Fatalf("%s: %s: %s", daemon, response.Status, body)
			}
		}
	})
}

const webHDFSSeeds = `GET d/file op=OPEN&offset=1&length=3&buffersize=4096&noredirect=true&excludedatanodes=localhost:1
GET d/file op=GETFILECHECKSUM&doas=ann
GET d op=LISTSTATUS_BATCH&startafter=file
GET d op=GETCONTENTSUMMARY
GET d/file op=GETFILEBLOCKLOCATIONS&offset=0&length=9
GET d/open op=GET_BLOCK_LOCATIONS&offset=0&length=null
GET d op=GETTRASHROOTS&allusers=true
GET d op=CHECKACCESS&fsaction=r-x
GET d op=GETSNAPSHOTDIFF&oldsnapshotname=s&snapshotname=
GET d op=GETSNAPSHOTDIFFLISTING&oldsnapshotname=s&snapshotname=&snapshotdiffstartpath=file&snapshotdiffindex=-1
PUT d/new op=CREATE&overwrite=true&blocksize=1048576&replication=1&permission=644&unmaskedpermission=666&createflag=create,append&createparent=true
POST d/new op=APPEND
POST d/new op=CONCAT&sources=/d/file,/d/other
POST d/new op=TRUNCATE&newlength=0
PUT d/a/b op=MKDIRS&permission=1777
PUT d/a op=RENAME&destination=/d/c&renameoptions=OVERWRITE
PUT d/file op=SETREPLICATION&replication=2
PUT d/file op=SETOWNER&owner=ann&group=staff
PUT d/file op=SETTIMES&modificationtime=1&accesstime=-1
PUT d/c op=SETQUOTA&namespacequota=9&storagespacequota=99
PUT d/c op=SETQUOTABYSTORAGETYPE&storagetype=SSD&storagespacequota=99
PUT d op=SETSTORAGEPOLICY&storagepolicy=WARM
PUT d op=SETACL&aclspec=user::rwx,user:ann:r--,group::r-x,mask::rwx,other::r-x,default:user:bob:-w-
PUT d op=REMOVEACLENTRIES&aclspec=user:ann:,default:user:bob
PUT d op=SETXATTR&xattr.name=user.a&xattr.value=0sYWJj&flag=CREATE,REPLACE
PUT d op=SETXATTR&xattr.name=trusted.b&xattr.value=0x6162&flag=CREATE
GET d op=GETXATTRS&xattr.name=user.a&xattr.name=trusted.b&encoding=hex
PUT d op=CREATESNAPSHOT&snapshotname=t
PUT d op=RENAMESNAPSHOT&oldsnapshotname=t&snapshotname=u
DELETE d op=DELETESNAPSHOT&snapshotname=u
DELETE d/c op=DELETE&recursive=true
`
