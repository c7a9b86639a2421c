package acceptance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/feedcmd"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const certificateKey, privateKeyKey, authoritiesKey = "tuskfs.tls.certificate.file", "tuskfs.tls.key.file", "tuskfs.tls.ca.file"

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// selfSigned returns a certificate for loopback, and its key, as PEM.
func selfSigned(until time.Time) (certificate, key string) {
	private := sure(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: until, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", sure(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		encode("PRIVATE KEY", sure(x509.MarshalPKCS8PrivateKey(private)))
}

func savedAs(t *testing.T, content string) string {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func tlsFiles(t *testing.T, certificate, key string) map[string]string {
	return map[string]string{certificateKey: savedAs(t, certificate), privateKeyKey: savedAs(t, key), authoritiesKey: savedAs(t, certificate)}
}

func TestPEMFilesAsPeopleSaveThem(t *testing.T) {
	certificate, key := selfSigned(time.Now().Add(time.Hour))
	for name, save := range map[string]func(string) string{
		"Notepad": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"PowerShell": func(text string) string {
			return sure(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
		"one file": func(string) string { return "Bag Attributes\n" + key + strings.TrimSpace(certificate) },
	} {
		settings := config.New(tlsFiles(t, save(certificate), save(key))).With(map[string]string{"dfs.http.policy": "https_only"})
		guard, err := settings.Guard()
		if client, clientErr := settings.HTTPClient(); errors.Join(err, clientErr) != nil || guard.TLS == nil || client.TLS.RootCAs == nil {
			t.Errorf("%s: %v, %v", name, err, clientErr)
		}
	}
	expired, itsKey := selfSigned(time.Now().Add(-time.Hour))
	der, _ := pem.Decode([]byte(certificate))
	for want, files := range map[string][2]string{
		"expired": {expired, itsKey}, "does not match": {certificate, itsKey}, "switched": {key, certificate}, "not PEM": {string(der.Bytes), key},
		"passphrase": {certificate, strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE")},
	} {
		if _, err := config.New(tlsFiles(t, files[0], files[1])).Guard(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAClusterUnderTLS(t *testing.T) {
	t.Parallel()
	certificate, key := selfSigned(time.Now().Add(time.Hour))
	settings := tlsFiles(t, certificate, key)
	maps.Copy(settings, map[string]string{"dfs.http.policy": "HTTPS_ONLY", "tuskfs.bus.tls.enabled": "true"})
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true, Settings: settings})
	if err := cluster.Client().WriteFile(t.Context(), "/f", []byte("hello")); err != nil {
		t.Fatal(err)
	}

	web, active := sure(cluster.Config().HTTPClient()), cluster.Endpoints(sure(cluster.Active(t.Context())))
	browser := http.Client{Transport: &http.Transport{TLSClientConfig: web.TLS, DisableKeepAlives: true}}
	response, err := browser.Get(web.URL(active.HTTP, "/webhdfs/v1/f?op=OPEN"))
	noError(t, err)
	defer response.Body.Close()
	if got := sure(io.ReadAll(response.Body)); string(got) != "hello" || response.TLS == nil {
		t.Errorf("%s gave %q", response.Request.URL, got)
	}
	// The feed tails the journal, pulls an image, and has a port of its own.
	source := sure(cluster.Config().FileSystemLog())
	changes := sure(feedcmd.Start(t.Context(), cluster.Config(), feed.Options{Dir: t.TempDir(), Address: "127.0.0.1:0"}))
	defer changes.Close()
	reader := bus.ReadOnly(source.Journal.Secret)
	consumer := sure(nats.Connect(changes.Addr(), nats.UserInfo(reader.User, reader.Password), nats.Secure(web.TLS), nats.Timeout(time.Minute)))
	defer consumer.Close()
	sure(consumer.Request("$JS.API.INFO", nil, time.Minute))

	other, _ := selfSigned(time.Now().Add(time.Hour))
	distrustful := sure(cluster.Config().With(map[string]string{authoritiesKey: savedAs(t, other)}).Journal())
	if _, err := journal.Open(t.Context(), source.URI, distrustful); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with another authority: %v", err)
	}
	plain := sure(net.Dial("tcp", cluster.Endpoints("jn1").RPC))
	defer plain.Close()
	sure(io.WriteString(plain, "CONNECT {}\r\nPING\r\n"))
	if got, _ := io.ReadAll(plain); !strings.Contains(string(got), `"tls_required":true`) || strings.Count(string(got), "\n") != 1 {
		t.Errorf("without TLS the bus said %q", got)
	}
}

func TestAdminCallsNeedTheSuperuser(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	transition := wire.TransitionToStandbyRequest_builder{ReqInfo: wire.HAStateChangeRequestInfo_builder{ReqSource: wire.HARequestSource(0).Enum()}.Build()}.Build()
	root := wire.GetFileInfoRequest_builder{Src: new("/")}.Build() // A path in field 1.
	for protocol, calls := range map[string]map[string]proto.Message{
		wire.ClientProtocol: {
			"setSafeMode":   wire.SetSafeModeRequest_builder{Action: wire.SafeModeAction_SAFEMODE_ENTER.Enum()}.Build(),
			"saveNamespace": nil, "rollEdits": nil, "refreshNodes": nil, "getCurrentEditLogTxid": nil, "getSlowDatanodeReport": nil,
			"restoreFailedStorage":     wire.RestoreFailedStorageRequest_builder{Arg: new("true")}.Build(),
			"metaSave":                 wire.MetaSaveRequest_builder{Filename: new("state")}.Build(),
			"getEditsFromTxid":         wire.GetEditsFromTxidRequest_builder{Txid: new(int64(1))}.Build(),
			"listOpenFiles":            wire.ListOpenFilesRequest_builder{Id: new(int64(0))}.Build(),
			"listCorruptFileBlocks":    wire.ListCorruptFileBlocksRequest_builder{Path: new("/")}.Build(),
			"getDatanodeReport":        wire.GetDatanodeReportRequest_builder{Type: wire.DatanodeReportType(1).Enum()}.Build(),
			"getDatanodeStorageReport": wire.GetDatanodeReportRequest_builder{Type: wire.DatanodeReportType(1).Enum()}.Build(),
			"allowSnapshot":            root,
			"disallowSnapshot":         root,
			"setQuota":                 wire.SetQuotaRequest_builder{Path: new("/"), NamespaceQuota: new(uint64(9)), StoragespaceQuota: new(uint64(9))}.Build(),
		},
		wire.HAServiceProtocol:       {"monitorHealth": nil, "transitionToActive": transition, "transitionToStandby": transition, "transitionToObserver": transition},
		wire.ZKFCProtocol:            {"gracefulFailover": nil, "cedeActive": wire.CedeActiveRequest_builder{MillisToCede: new(uint32(1))}.Build()},
		wire.RefreshMappingsProtocol: {"refreshUserToGroupsMappings": nil, "refreshSuperUserGroupsConfiguration": nil},
	} {
		bob := ipc.NewClient(cluster.Endpoints("nn1").RPC, protocol, ipc.NewIdentity("bob", ""))
		for method, request := range calls {
			if request == nil {
				request = new(emptypb.Empty)
			}
			if _, err := bob.Invoke(t.Context(), &ipc.Invocation{Method: method}, request, new(emptypb.Empty)); err == nil || !strings.Contains(err.Error(), "Superuser privilege is required") {
				t.Errorf("%s: %v", method, err)
			}
		}
		bob.Close()
	}
}

func TestDataFoldersArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	t.Parallel()
	dir := t.TempDir()
	cluster := minicluster.New(t, minicluster.Options{Dir: dir, DataNodes: 1})
	names := cluster.Names()
	err := errors.Join(cluster.Client().WriteFile(t.Context(), "/f", []byte("hello")), cluster.Stop("nn1"), cluster.Stop(names...))
	for _, name := range names {
		err = errors.Join(err, os.Chmod(cluster.DataDir(name), 0o755)) // As an operator's mkdir leaves it.
	}
	err = errors.Join(err, cluster.Restart(t.Context(), names...), cluster.Stop("nn1"), cluster.Stop(names...))
	for _, name := range names {
		err = errors.Join(err, filepath.WalkDir(cluster.DataDir(name), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && sure(entry.Info()).Mode().Perm()&0o077 != 0 {
				t.Errorf("%s is %v", path, sure(entry.Info()).Mode())
			}
			return err
		}))
	}
	if err != nil {
		t.Fatal(err)
	}
}
