package dfs_test

import (
	"log/slog"
	"net"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Apache's NameNode counts what only snapshots hold, and says how much that is. Ours does not, so a script stands in.
func TestCountAndDuTellSnapshotsApart(t *testing.T) {
	answer := func(response proto.Message, text string) ipc.Handler {
		must(t, prototext.Unmarshal([]byte(text), response))
		return func(call *ipc.Call) { call.Reply(response) }
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := ipc.Serve(listener, ipc.Routes{wire.ClientProtocol: {
		"getFileInfo": answer(new(wire.GetFileInfoResponse),
			`fs {file_type: IS_DIR path: "" length: 0 permission {perm: 0} owner: "" group: "" modification_time: 0 access_time: 0}`),
		"getContentSummary": answer(new(wire.GetContentSummaryResponse),
			`summary {length: 100 file_count: 9 directory_count: 5 quota: 20 space_consumed: 300 space_quota: 1000
			snapshot_length: 40 snapshot_file_count: 2 snapshot_directory_count: 1 snapshot_space_consumed: 120}`),
	}}, slog.New(slog.DiscardHandler))
	defer server.Close()
	b, uri := newBench(t), "hdfs://"+server.Addr().String()
	const share = "                40                        2                        1                          120 /d\n"
	b.want("           5            9                100 "+share, "-fs", uri, "-count", "-s", "/d")
	b.want("           4            7                 60 "+share, "-fs", uri, "-count", "-x", "-s", "/d")
	b.want("          20               6            1000             700 "+share, "-fs", uri, "-count", "-u", "-s", "/d")
	b.want("100  300  /d\n", "-fs", uri, "-du", "-s", "/d")
	b.want("60  180  /d\n", "-fs", uri, "-du", "-s", "-x", "/d")
}
