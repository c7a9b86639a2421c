package webhdfs_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/minicluster"
)

const (
	yes = `{"boolean": true}`
	no  = `{"boolean": false}`
)

func TestAPI(t *testing.T) {
	t.Parallel()
	a := start(t, minicluster.Options{MemoryDisks: true, Settings: map[string]string{
		"dfs.ls.limit": "2", "dfs.namenode.fs-limits.min-block-size": "0",
		"hadoop.proxyuser.gateway.users": "ann", "hadoop.proxyuser.gateway.hosts": "*",
	}})
	for name, test := range map[string]func(api){
		"bytes": testBytes, "tree": testTree, "attributes": testAttributes, "server": testServer,
		"names": testNames, "refusals": testRefusals, "fsspec": testFsspec, "browsers": testBrowsers, "snapshots": testSnapshots,
	} {
		t.Run(name, func(t *testing.T) { test(a.on(t)) })
	}
}

func testBytes(a api) {
	data := make([]byte, 3<<20+77)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	created := a.call("PUT /bytes?op=CREATE&blocksize=1048576&replication=2&permission=600", data[:1<<20+5])
	if location := created.header.Get("Location"); created.status != http.StatusCreated || location != a.cluster.URI()+"/bytes" {
		a.t.Fatalf("got %d %s at %s", created.status, created.body, location)
	}
	a.call("POST /bytes?op=APPEND", data[1<<20+5:])
	a.want("GET /bytes?op=GETFILESTATUS", 200,
		`{"FileStatus": {"length": 3145805, "blockSize": 1048576, "replication": 2, "permission": "600", "type": "FILE", "pathSuffix": ""}}`)
	a.wantContent("GET /bytes?op=OPEN", data)
	a.wantContent("GET /bytes?op=open&Offset=3&length=2500000", data[3:2_500_003])
	a.wantContent("GET /bytes?op=OPEN&offset=3145800&length=100", data[3_145_800:])
	a.wantContent("GET /bytes?op=OPEN&length=0", nil)
	sum, err := a.cluster.Client().Checksum(a.t.Context(), "/bytes")
	a.must(err)
	a.want("GET /bytes?op=GETFILECHECKSUM", 200,
		`{"FileChecksum": {"algorithm": "MD5-of-2048MD5-of-512CRC32C", "length": 28, "bytes": "`+hex.EncodeToString(sum.Bytes)+`"}}`)
	a.want("GET /bytes?op=GETFILEBLOCKLOCATIONS&offset=3145728", 200,
		`{"BlockLocations": {"BlockLocation": [{"offset": 3145728, "length": 77, "hosts": ["localhost", "localhost"], "corrupt": false}]}}`)
	a.want("GET /bytes?op=GET_BLOCK_LOCATIONS&length=1", 200,
		`{"LocatedBlocks": {"fileLength": 3145805, "locatedBlocks": [{"block": {"numBytes": 1048576}}], "lastLocatedBlock": {"startOffset": 3145728}}}`)
	a.want("POST /bytes?op=TRUNCATE&newlength=1048576", 200, yes)
	a.want("PUT /more?op=CREATE&blocksize=1048576&permission=0", 201, "")
	a.want("GET /more?op=GETFILESTATUS", 200, `{"FileStatus": {"permission": "0"}}`)
	a.want("PUT /more?op=CREATE&createflag=create,append", 201, "")
	a.want("POST /bytes?op=CONCAT&sources=/more", 200, "")
	a.wantContent("GET /bytes?op=OPEN&offset=1048576", []byte("hellohello"))
	a.call("PUT /bytes?op=CREATE&overwrite=true", nil)
	a.wantContent("GET /bytes?op=OPEN", nil)
}

func testSnapshots(a api) {
	a.want("PUT /snap/f?op=CREATE", 201, "")
	a.refuse("PUT /snap?op=ALLOWSNAPSHOT&user.name=ann", 403, "AccessControlException")
	a.want("PUT /snap?op=ALLOWSNAPSHOT", 200, "")
	a.want("GET /snap?op=GETFILESTATUS", 200, `{"FileStatus": {"snapshotEnabled": true}}`)
	a.want("PUT /snap?op=CREATESNAPSHOT&snapshotname=first", 200, `{"Path": "/snap/.snapshot/first"}`)
	a.want("PUT /snap?op=RENAMESNAPSHOT&oldsnapshotname=first&snapshotname=s", 200, "")
	a.want("PUT /snap/f?op=RENAME&destination=/snap/g", 200, yes)
	a.wantContent("GET /snap/.snapshot/s/f?op=OPEN", []byte("hello"))
	a.want("GET /snap?op=GETSNAPSHOTDIFF&oldsnapshotname=s&snapshotname=", 200, `{"SnapshotDiffReport": {"fromSnapshot": "s", "diffList":
		[{"type": "MODIFY", "sourcePath": ""}, {"type": "RENAME", "sourcePath": "f", "targetPath": "g"}]}}`)
	a.refuse("GET /snap?op=GETSNAPSHOTDIFFLISTING", 400, "UnsupportedOperationException")
	a.want("GET /?op=GETSNAPSHOTTABLEDIRECTORYLIST", 200,
		`{"SnapshottableDirectoryList": [{"dirStatus": {"pathSuffix": "snap"}, "parentFullPath": "/", "snapshotNumber": 1}]}`)
	a.want("GET /snap?op=GETSNAPSHOTLIST", 200, `{"SnapshotList": [{"fullPath": "/snap/.snapshot/s", "snapshotID": 0}]}`)
	a.refuse("DELETE /snap?op=DELETESNAPSHOT", 400, "IllegalArgumentException")
	a.want("DELETE /snap?op=DELETESNAPSHOT&snapshotname=s", 200, "")
	a.want("PUT /snap?op=DISALLOWSNAPSHOT", 200, "")
}

func testTree(a api) {
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		a.want("PUT /tree/"+name+"?op=MKDIRS", 200, yes)
	}
	a.want("GET /tree?op=LISTSTATUS", 200, `{"FileStatuses": {"FileStatus": [{"pathSuffix": "a", "type": "DIRECTORY", "permission": "755"},
		{"pathSuffix": "b"}, {"pathSuffix": "c"}, {"pathSuffix": "d"}, {"pathSuffix": "e"}]}}`)
	a.want("GET /tree/a?op=LISTSTATUS", 200, `{"FileStatuses": {"FileStatus": []}}`)
	a.want("GET /tree?op=LISTSTATUS_BATCH&startAfter=b", 200,
		`{"DirectoryListing": {"remainingEntries": 1, "partialListing": {"FileStatuses": {"FileStatus": [{"pathSuffix": "c"}, {"pathSuffix": "d"}]}}}}`)
	a.want("PUT /tree/f?op=CREATE", 201, "")
	a.want("PUT /tree/f?op=RENAME&destination=/tree/a", 200, yes)
	a.want("PUT /tree/f?op=RENAME&destination=/tree/a", 200, no)
	a.want("PUT /tree/b?op=RENAME&destination=/tree/c&renameoptions=OVERWRITE", 200, "")
	a.want("PUT /tree/a/f?op=SETREPLICATION&replication=2", 200, yes)
	a.want("PUT /tree/a?op=SETREPLICATION", 200, no)
	a.want("PUT /tree/a/f?op=SETOWNER&owner=ann&group=staff", 200, "")
	a.want("PUT /tree/a/f?op=SETPERMISSION&permission=640", 200, "")
	a.want("PUT /tree/a/f?op=SETTIMES&modificationtime=1600000000000&accesstime=5", 200, "")
	a.want("PUT /tree/a/f?op=SETSTORAGEPOLICY&storagepolicy=COLD", 200, "")
	a.want("GET /tree/a/f?op=LISTSTATUS", 200, `{"FileStatuses": {"FileStatus": [{"pathSuffix": "", "owner": "ann", "group": "staff",
		"permission": "640", "modificationTime": 1600000000000, "accessTime": 5, "replication": 2, "storagePolicy": 2}]}}`)
	a.want("POST /tree/a/f?op=UNSETSTORAGEPOLICY", 200, "")
	a.want("GET /tree/a/f?op=GETSTORAGEPOLICY", 200, `{"BlockStoragePolicy": {"name": "HOT", "id": 7, "storageTypes": ["DISK"]}}`)
	a.want("PUT /tree?op=SETQUOTA&namespacequota=10", 200, "")
	a.want("PUT /tree?op=SETQUOTABYSTORAGETYPE&storagetype=ssd&storagespacequota=99", 200, "")
	a.want("GET /tree?op=GETCONTENTSUMMARY", 200,
		`{"ContentSummary": {"length": 5, "fileCount": 1, "directoryCount": 5, "quota": 10, "spaceQuota": -1, "spaceConsumed": 10}}`)
	a.want("GET /tree?op=GETQUOTAUSAGE", 200, `{"QuotaUsage": {"fileAndDirectoryCount": 6, "typeQuota": {"SSD": {"quota": 99}}}}`)
	a.refuse("DELETE /tree?op=DELETE", 403, "PathIsNotEmptyDirectoryException")
	a.want("DELETE /tree?op=DELETE&recursive=true", 200, yes)
	a.want("DELETE /tree?op=DELETE", 200, no)
}

func testAttributes(a api) {
	a.want("PUT /acl?op=MKDIRS&permission=1700", 200, yes)
	a.refuse("GET /acl?op=CHECKACCESS&fsaction=r--&user.name=ann", 403, "AccessControlException")
	a.want("PUT /acl?op=SETACL&aclspec=user::rwx,user:ann:r-x,group::---,other::---", 200, "")
	a.want("GET /acl?op=CHECKACCESS&fsaction=r--&user.name=gateway&doas=ann", 200, "")
	a.refuse("GET /acl?op=CHECKACCESS&fsaction=r--&user.name=bob&doas=ann", 403, "AuthorizationException")
	a.want("PUT /acl?op=MODIFYACLENTRIES&aclspec=user:bob:r--,default:other::r--", 200, "")
	a.want("PUT /acl?op=REMOVEACLENTRIES&aclspec=user:ann", 200, "")
	a.want("PUT /acl?op=REMOVEDEFAULTACL", 200, "")
	a.want("GET /acl?op=GETACLSTATUS", 200, `{"AclStatus": {"entries": ["user:bob:r--", "group::---"], "stickyBit": true, "permission": "1740"}}`)
	a.want("GET /acl?op=GETFILESTATUS", 200, `{"FileStatus": {"aclBit": true}}`)
	a.want("PUT /acl?op=REMOVEACL", 200, "")
	a.want("GET /acl?op=GETACLSTATUS", 200, `{"AclStatus": {"entries": []}}`)

	a.want("PUT /acl?op=SETXATTR&xattr.name=user.a&xattr.value=0x6869&flag=CREATE", 200, "")
	a.want("PUT /acl?op=SETXATTR&xattr.name=user.b&xattr.value=x&flag=create,replace", 200, "")
	a.refuse("PUT /acl?op=SETXATTR&xattr.name=user.a&flag=CREATE", 403, "IOException")
	a.want("GET /acl?op=GETXATTRS&xattr.name=user.a&encoding=base64", 200, `{"XAttrs": [{"name": "user.a", "value": "0saGk="}]}`)
	a.want("PUT /acl?op=REMOVEXATTR&xattr.name=user.b", 200, "")
	a.want("GET /acl?op=GETXATTRS", 200, `{"XAttrs": [{"value": "\"hi\""}]}`)
	a.want("GET /acl?op=LISTXATTRS", 200, `{"XAttrNames": "[\"user.a\"]"}`)
}

func testServer(a api) {
	a.want("GET ?op=GETHOMEDIRECTORY&user.name=", 200, `{"Path": "/user/dr.who"}`)
	a.want("GET /x?op=GETTRASHROOT&user.name=ann", 200, `{"Path": "/user/ann/.Trash"}`)
	a.want("GET /?op=GETTRASHROOTS&allusers=true", 200, `{"Paths": null}`)
	a.want("PUT /user/ann/.Trash?op=MKDIRS", 200, yes)
	a.want("GET /?op=GETTRASHROOTS&allusers=true", 200, `{"Paths": [{"path": "/user/ann/.Trash", "isdir": true}]}`)
	a.want("GET /?op=GETSERVERDEFAULTS", 200, `{"FsServerDefaults": {"replication": 3, "checksumType": 2, "blockSize": 134217728}}`)
	a.want("GET /?op=GETSTATUS", 200, `{"FsStatus": {"capacity": 3298534883328}}`)
	a.want("GET /?op=GETDELEGATIONTOKEN", 200, `{"Token": null}`)
	a.want("GET /?op=GETECPOLICY", 200, "")
	if got := a.call("GET /?op=GETALLSTORAGEPOLICY", nil); !bytes.Contains(got.body, []byte(`"name":"ALL_SSD"`)) {
		a.t.Errorf("got %s", got.body)
	}
}

// C2: a name is the same bytes over WebHDFS, its redirects and RPC.
func testNames(a api) {
	for _, name := range []string{"a+b", "a%b", "a%2Fb", "a;b", "a b", "a#b", "a?b", "a&b", "day=1", "größe"} {
		a.want("PUT /names/"+name+"?op=CREATE", 201, "")
		a.want("PUT /names/"+name+"?op=RENAME&destination=/names/to-"+url.QueryEscape(name), 200, yes)
		a.wantContent("GET /names/to-"+name+"?op=OPEN", []byte("hello"))
		_, err := a.cluster.Client().Stat(a.t.Context(), "/names/to-"+name)
		a.must(err)
	}
}

// C4: statuses and exceptions are Apache's, and a wrong parameter changes nothing.
func testRefusals(a api) {
	a.want("PUT /refusals/f?op=CREATE", 201, "")
	a.want("GET /absent?op=GETFILESTATUS", 404,
		`{"RemoteException": {"javaClassName": "java.io.FileNotFoundException", "message": "File does not exist: /absent"}}`)
	a.refuse("GET /absent?op=LISTSTATUS", 404, "FileNotFoundException")
	a.refuse("POST /absent?op=APPEND", 404, "FileNotFoundException")
	a.refuse("PUT /absent/f?op=CREATE&createparent=false", 404, "FileNotFoundException")
	a.refuse("PUT /refusals/f?op=CREATE", 403, "FileAlreadyExistsException")
	a.refuse("PUT /refusals/f/g?op=MKDIRS", 403, "ParentNotDirectoryException")
	a.refuse("POST /refusals/f?op=APPEND&user.name=bob", 403, "AccessControlException")
	a.refuse("PUT /a:b?op=MKDIRS", 400, "InvalidPathException")
	for _, request := range []string{
		"GET /refusals/f?op=DELETE", "GET /refusals/f?op=", "PUT /refusals/f?op=CREATESYMLINK", "DELETE /refusals/f?op=DELETE&recursive=yes",
		"PUT /refusals/f?op=CREATE&overwrite=true&permission=888", "PUT /refusals/f?op=CREATE&overwrite=true&createflag=x",
		"POST /refusals/f?op=TRUNCATE", "POST /refusals/f?op=TRUNCATE&newlength=-1", "GET /refusals/f?op=OPEN&offset=-1",
		"PUT /refusals/f?op=RENAME&destination=g", "PUT /refusals/f?op=SETPERMISSION&permission=rwx", "PUT /refusals/f?op=SETOWNER",
		"PUT /refusals/f?op=SETACL&aclspec=user", "GET /refusals/f?op=OPEN&length=%zz",
	} {
		a.refuse(request, 400, "IllegalArgumentException")
	}
	a.want("GET /refusals/f?op=GETFILESTATUS", 200, `{"FileStatus": {"length": 5, "permission": "644"}}`)
}

// fsspec posts many times to one URL, which it makes from that of a create, and does not look at a redirected read's status.
func testFsspec(a api) {
	var redirect struct{ Location string }
	a.must(json.Unmarshal(a.call("PUT /fsspec?op=CREATE&noredirect=true&permission=600", nil).body, &redirect))
	a.hop("PUT", redirect.Location, nil)
	for i := range 5 {
		if got := a.hop("POST", strings.Replace(redirect.Location, "CREATE", "APPEND", 1), fmt.Append(nil, i)); got.status != http.StatusOK {
			a.t.Fatalf("got %d %s", got.status, got.body)
		}
		if closed, err := a.cluster.Client().IsFileClosed(a.t.Context(), "/fsspec"); !closed {
			a.t.Fatalf("the reply came before the lease was released: %v", err)
		}
	}
	a.wantContent("GET /fsspec?op=OPEN", []byte("01234"))
	// It names no DataNode to exclude, so a retry must be able to reach another.
	firstHop := func() string { return a.hop("GET", a.url("/fsspec", "op=OPEN"), nil).header.Get("Location") }
	for first, tries := firstHop(), 0; firstHop() == first; tries++ {
		if tries == 100 {
			a.t.Fatalf("every read goes to %s", first)
		}
	}
	a.call("PUT /fsspec-empty?op=CREATE", nil)
	for op, method := range map[string]string{"CREATE&overwrite=true": "PUT", "APPEND": "POST", "OPEN": "GET"} {
		for _, path := range []string{"/fsspec", "/fsspec-empty"} {
			if got := a.hop(method, a.url(path, "op="+op), nil); got.status != http.StatusTemporaryRedirect || got.header.Get("Location") == "" {
				a.t.Errorf("%s of %s: got %d, want a redirect", op, path, got.status)
			}
		}
	}
	for target, status := range map[string]int{
		a.url("/absent", "op=OPEN"): 404, a.url("/", "op=OPEN"): 404, a.url("/fsspec", "op=OPEN&offset=5"): 403,
		a.url("/fsspec", "op=OPEN&user.name=bob"): 403, a.url("/fsspec", "op=OPEN&excludedatanodes=localhost"): 403,
	} {
		if got := a.hop("GET", target, nil); got.status != status {
			a.t.Errorf("%s: the first hop gave %d, want %d", target, got.status, status)
		}
	}
}

func testBrowsers(a api) {
	a.call("PUT /page.html?op=CREATE", []byte("<html><body>a page"))
	if got := a.call("GET /page.html?op=OPEN", nil).header; got.Get("Content-Type") != "application/octet-stream" || got.Get("X-Content-Type-Options") != "nosniff" {
		a.t.Errorf("a stored page comes with %v", got)
	}
	dataNode := a.hop("POST", a.url("/page.html", "op=APPEND"), nil).header.Get("Location")
	for _, target := range []string{a.url("/page.html", "op=TRUNCATE&newlength=0"), dataNode} {
		for name, change := range map[string]func(*http.Request){
			"a form":          func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
			"an older form":   func(r *http.Request) { r.Header.Set("Origin", "http://other.invalid") },
			"a borrowed name": func(r *http.Request) { r.Host = "other.invalid" },
		} {
			if got := a.hop("POST", target, []byte("x"), change); got.status != http.StatusForbidden {
				a.t.Errorf("%s to %s got %d", name, target, got.status)
			}
		}
	}
	a.wantContent("GET /page.html?op=OPEN", []byte("<html><body>a page"))
}

func TestOnlyTheActiveAnswers(t *testing.T) {
	t.Parallel()
	a := start(t, minicluster.Options{HA: true, MemoryDisks: true})
	active, err := a.cluster.Active(t.Context())
	a.must(err)
	for _, name := range []string{"nn1", "nn2", "nn3"} {
		if a.host = a.cluster.Endpoints(name).HTTP; name == active {
			a.want("PUT /f?op=CREATE", 201, "")
			continue
		}
		for _, request := range []string{"GET /?op=LISTSTATUS", "PUT /g?op=CREATE", "GET /f?op=OPEN", "PUT /?op=REMOVEACL"} {
			a.refuse(request, 403, "StandbyException")
		}
	}
}
