package clientrpc

import (
	"cmp"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Clients make the calls of this file in passing. They get what an Apache cluster without those features answers.

func getServerDefaults(c *call, _ *namespace.View, _ *wire.GetServerDefaultsRequest) (*wire.GetServerDefaultsResponse, error) {
	d := c.options.Defaults
	return wire.GetServerDefaultsResponse_builder{ServerDefaults: wire.FsServerDefaults_builder{
		BlockSize: count(d.BlockSize), BytesPerChecksum: new(uint32(d.BytesPerChecksum)), WritePacketSize: new(uint32(d.PacketSize)),
		Replication: new(uint32(d.Replication)), FileBufferSize: new(uint32(d.BufferSize)), ChecksumType: &d.Checksum,
		TrashInterval: count(int64(d.TrashInterval.Minutes())), EncryptDataTransfer: new(false), KeyProviderUri: new(""),
		PolicyId: new(uint32(hotPolicy)),
	}.Build()}.Build(), nil
}

// hotPolicy is the id of the storage policy that applies where none is set.
const hotPolicy = 7

// reachable checks only the way to a path, which need not exist.
func (c *call) reachable(view *namespace.View, path string) error {
	_, err := c.statusOrNil(view, path)
	return err
}

func getEZForPath(c *call, view *namespace.View, r *wire.GetEZForPathRequest) (*wire.GetEZForPathResponse, error) {
	return new(wire.GetEZForPathResponse), c.reachable(view, r.GetSrc())
}

func getErasureCodingPolicy(c *call, view *namespace.View, r *wire.GetErasureCodingPolicyRequest) (*wire.GetErasureCodingPolicyResponse, error) {
	return new(wire.GetErasureCodingPolicyResponse), view.CheckAccess(c.who, r.GetSrc(), edit.Read)
}

func getEnclosingRoot(c *call, view *namespace.View, r *wire.GetEnclosingRootRequest) (*wire.GetEnclosingRootResponse, error) {
	return wire.GetEnclosingRootResponse_builder{EnclosingRootPath: new("/")}.Build(), c.reachable(view, cmp.Or(r.GetFilename(), "/"))
}

func getDelegationToken(*call, *namespace.View, *wire.GetDelegationTokenRequest) (*wire.GetDelegationTokenResponse, error) {
	return new(wire.GetDelegationTokenResponse), nil
}

func getDataEncryptionKey(*call, *namespace.View, *wire.GetDataEncryptionKeyRequest) (*wire.GetDataEncryptionKeyResponse, error) {
	return new(wire.GetDataEncryptionKeyResponse), nil
}

func getFsECBlockGroupStats(*call, *namespace.View, *wire.GetFsECBlockGroupStatsRequest) (*wire.GetFsECBlockGroupStatsResponse, error) {
	none := count(0)
	return wire.GetFsECBlockGroupStatsResponse_builder{
		LowRedundancy: none, CorruptBlocks: none, MissingBlocks: none, BlocksInFuture: none, PendingDeletionBlocks: none,
		HighestPrioLowRedundancyBlocks: none, BadlyDistributedBlocks: none,
	}.Build(), nil
}
