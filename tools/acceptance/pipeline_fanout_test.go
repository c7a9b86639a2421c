package acceptance

import (
	"io"
	"net"
	"slices"
	"strconv"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const fanOutWriter = "fan-out"

// P13: HBase's log sends one block to each DataNode over a one-node pipeline of its own.
func TestPipelineFanOut(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{Settings: pipelinetest.Brisk(nil)})
	ctx, c := t.Context(), cluster.Client()
	namenode := ipc.NewClient(cluster.Endpoints("nn1").RPC, wire.ClientProtocol, ipc.NewIdentity(c.User(), ""))
	defer namenode.Close()
	fanOut := func(path string, finish bool, lengths ...int) *wire.ExtendedBlock {
		noError(t, namenode.Call(ctx, "create", wire.CreateRequest_builder{
			Src: &path, ClientName: new(fanOutWriter), Masked: wire.FsPermission_builder{Perm: new(uint32(0o644))}.Build(),
			CreateFlag: new(uint32(wire.CreateFlag_CREATE)), CreateParent: new(false), Replication: new(uint32(3)), BlockSize: new(uint64(1 << 20)),
		}.Build(), &wire.CreateResponse{}))
		var added wire.AddBlockResponse
		noError(t, namenode.Call(ctx, "addBlock", wire.AddBlockRequest_builder{Src: &path, ClientName: new(fanOutWriter)}.Build(), &added))
		for i, length := range lengths {
			data := make([]byte, length)
			_, err := io.ReadFull(pipelinetest.Content(path), data)
			noError(t, err)
			writeAlone(t, added.GetBlock().GetLocs()[i].GetId(), added.GetBlock(), data, finish)
		}
		return added.GetBlock().GetB()
	}

	last := fanOut("/closed", true, 3000, 3000, 3000)
	last.SetNumBytes(3000)
	var completed wire.CompleteResponse
	noError(t, namenode.Call(ctx, "complete", wire.CompleteRequest_builder{Src: new("/closed"), ClientName: new(fanOutWriter), Last: last}.Build(), &completed))
	if !completed.GetResult() {
		t.Error("the first complete did not succeed")
	}
	pipelinetest.WantContent(t, c, "/closed", 3000)

	fanOut("/torn", false, 5000, 1234, 3000)
	_, err := c.RecoverLease(ctx, "/torn")
	noError(t, err, c.WaitClosed(ctx, "/torn"))
	pipelinetest.WantContent(t, c, "/torn", 1234)
	awaitHolders(t, cluster, "/torn", threeHolders)
}

// writeAlone sends data to one DataNode, waits for its acks, and hangs up.
func writeAlone(t *testing.T, node *wire.DatanodeID, located *wire.LocatedBlock, data []byte, finish bool) {
	t.Helper()
	conn, err := net.Dial("tcp", net.JoinHostPort(node.GetIpAddr(), strconv.Itoa(int(node.GetXferPort()))))
	noError(t, err)
	defer conn.Close()
	block := located.GetB()
	noError(t, packet.WriteOp(conn, packet.OpWriteBlock, wire.OpWriteBlock_builder{
		Header: wire.ClientOperationHeader_builder{BaseHeader: wire.BaseHeader_builder{Block: block, Token: located.GetBlockToken()}.Build(), ClientName: new(fanOutWriter)}.Build(),
		Stage:  wire.BlockConstructionStage_PIPELINE_SETUP_CREATE.Enum(), PipelineSize: new(uint32(1)), MinBytesRcvd: new(uint64(0)), MaxBytesRcvd: new(uint64(0)),
		LatestGenerationStamp: new(block.GetGenerationStamp()), RequestedChecksum: packet.ChecksumToWire(checksum.Default),
	}.Build()))
	in := packet.NewReader(conn)
	_, err = in.ReadResponse()
	noError(t, err)
	packets := []packet.Packet{{Data: data, Sums: checksum.Default.Append(nil, data)}}
	if finish {
		packets = append(packets, packet.Packet{Header: packet.Header{Offset: int64(len(data)), Seqno: 1, Last: true}})
	}
	// colinmarc/hdfs sends this after 30 s of silence, which is too long for a test to wait.
	packets = slices.Insert(packets, 1, packet.Packet{Header: packet.Header{Seqno: packet.HeartbeatSeqno}})
	for _, p := range packets {
		var ack packet.Ack
		_, err := conn.Write(packet.Append(nil, p))
		if noError(t, err, in.ReadAck(&ack)); ack.FirstFailure() >= 0 {
			t.Fatalf("the DataNode answered %+v", ack)
		}
	}
}
