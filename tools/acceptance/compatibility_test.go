package acceptance

import (
	"errors"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// claim is a row of a table in docs/compatibility.md.
type claim struct {
	subject          string
	served, unserved []string
}

var claimRow = regexp.MustCompile("(?m)^\\| ([^|]+) \\|((?: `[\\w-]+`)*) \\|((?: `[\\w-]+`)*) \\|$")

// claims reads the table under a heading.
func claims(t *testing.T, heading string) (rows []claim) {
	t.Helper()
	manual, err := os.ReadFile("../../docs/compatibility.md")
	noError(t, err)
	_, section, _ := strings.Cut(string(manual), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	names := func(cell string) []string { return strings.Fields(strings.ReplaceAll(cell, "`", "")) }
	for _, row := range claimRow.FindAllStringSubmatch(section, -1) {
		rows = append(rows, claim{row[1], names(row[2]), names(row[3])})
	}
	if inTable := strings.Count(section, "\n| ") - 1; len(rows) != inTable {
		t.Fatalf("understood %d of the %d rows under %q", len(rows), inTable, heading)
	}
	return rows
}

func TestCompatibilityOfCalls(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	probe := func(daemon, protocol string, row claim) {
		server := ipc.NewClient(cluster.Endpoints(daemon).RPC, protocol, ipc.NewIdentity("nobody", ""))
		defer server.Close()
		for _, method := range slices.Concat(row.served, row.unserved) {
			err := server.Call(t.Context(), method, new(emptypb.Empty), new(emptypb.Empty))
			_, answered := errors.AsType[*ipc.RemoteError](err)
			served := (err == nil || answered) && !ipc.IsClass(err, wire.RPCNoSuchMethodException) && !ipc.IsClass(err, wire.RPCNoSuchProtocolException)
			if served != slices.Contains(row.served, method) || !served && !strings.Contains(err.Error(), "unsupported") {
				t.Errorf("the manual is wrong about %s, which gives: %v", method, err)
			}
		}
	}
	for _, row := range claims(t, "ClientProtocol") {
		probe("nn1", wire.ClientProtocol, row)
	}
	daemons := map[string]string{
		wire.HAServiceProtocol: "nn1", wire.ZKFCProtocol: "nn1", wire.GetUserMappingsProtocol: "nn1", wire.RefreshMappingsProtocol: "nn1",
		wire.ClientDatanodeProtocol: "dn1",
	}
	rows := claims(t, "Other protocols")
	for protocol, daemon := range daemons {
		at := slices.IndexFunc(rows, func(row claim) bool { return "."+row.subject == path.Ext(protocol) })
		if at < 0 || len(rows) != len(daemons) {
			t.Fatalf("the manual must list just these protocols: %v", daemons)
		}
		probe(daemon, protocol, rows[at])
	}
}

var (
	verbInHelp = regexp.MustCompile(`(?m)^(?:tuskfs \w+ |\t\[)([\w-]+)`)
	unserved   = regexp.MustCompile(`unsupported|does not support|not implemented`)
)

func TestCompatibilityOfCommands(t *testing.T) {
	t.Parallel()
	for _, row := range claims(t, "Commands") {
		help := "-help"
		if row.subject == "dfs" {
			help = "-usage"
		}
		var offered []string
		for _, verb := range verbInHelp.FindAllStringSubmatch(testcluster.Run(t, testcluster.Command(t, row.subject, help)).Must(t), -1) {
			if !slices.Contains(row.unserved, verb[1]) {
				offered = append(offered, verb[1])
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(row.served)), slices.Sorted(slices.Values(offered))); diff != "" {
			t.Errorf("%s: -manual +help:\n%s", row.subject, diff)
		}
		for _, verb := range row.unserved {
			result := testcluster.Run(t, testcluster.Command(t, row.subject, "-fs", "file:///", verb))
			if result.Status == 0 || !unserved.MatchString(result.Stderr) {
				t.Errorf("%s %s is not refused clearly: %v", row.subject, verb, result)
			}
		}
	}
}
