package datanode

import (
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// routes serve the IPC port, where a reader learns the length of an open file.
func routes(replicas *store.Store, c clock.Clock) ipc.Routes {
	started := c.Now()
	return ipc.Routes{wire.ClientDatanodeProtocol: {
		"getReplicaVisibleLength": ipc.Decoded(func(call *ipc.Call, request *wire.GetReplicaVisibleLengthRequest) {
			if err := checkPool(replicas, request.GetBlock()); err != nil {
				call.Fail(err)
			} else if length, err := replicas.VisibleLength(pipeline.BlockOf(request.GetBlock())); err != nil {
				call.Fail(ipc.Errorf(wire.ReplicaNotFoundException, "%v", err))
			} else {
				call.Reply(wire.GetReplicaVisibleLengthResponse_builder{Length: new(uint64(length))}.Build())
			}
		}),
		"getDatanodeInfo": ipc.Decoded(func(call *ipc.Call, _ *wire.GetDatanodeInfoRequest) {
			call.Reply(wire.GetDatanodeInfoResponse_builder{LocalInfo: wire.DatanodeLocalInfo_builder{
				SoftwareVersion: new(softwareVersion()), ConfigVersion: new(""), Uptime: new(uint64(c.Now().Sub(started).Seconds())),
			}.Build()}.Build())
		}),
	}}
}
