package clientrpc

import (
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func wireStorageType(medium edit.StorageType) wire.StorageType { return wire.StorageType(medium + 1) }

func setQuota(c *call, r *wire.SetQuotaRequest) {
	c.write(new(wire.SetQuotaResponse), "Cannot set quota on ", r.GetPath(), func(tree *namespace.Tree) (*edit.Edit, error) {
		if !r.HasStorageType() {
			return tree.SetQuota(c.who, r.GetPath(), int64(r.GetNamespaceQuota()), int64(r.GetStoragespaceQuota()))
		}
		if err := checkKnown(r.GetStorageType()); err != nil {
			return nil, err
		}
		return tree.SetTypeQuota(c.who, r.GetPath(), edit.StorageType(r.GetStorageType()-1), int64(r.GetStoragespaceQuota()))
	})
}

// typeQuotas is nil unless some storage type has a quota or is in use.
func typeQuotas(summary *namespace.Summary) *wire.StorageTypeQuotaInfos {
	var infos []*wire.StorageTypeQuotaInfo
	relevant := false
	for medium := range edit.StorageType(edit.StorageTypes) {
		if medium == edit.RAMDisk {
			continue // It takes no quota.
		}
		quota, used := summary.Quota.ByType[medium], summary.ByType[medium]
		relevant = relevant || quota > 0 || used > 0
		infos = append(infos, wire.StorageTypeQuotaInfo_builder{
			Type: new(wireStorageType(medium)), Quota: new(uint64(quota)), Consumed: new(uint64(used)),
		}.Build())
	}
	if !relevant {
		return nil
	}
	return wire.StorageTypeQuotaInfos_builder{TypeQuotaInfo: infos}.Build()
}

func getContentSummary(c *call, view *namespace.View, r *wire.GetContentSummaryRequest) (*wire.GetContentSummaryResponse, error) {
	summary, err := view.Summary(c.who, r.GetPath())
	return wire.GetContentSummaryResponse_builder{Summary: wire.ContentSummary_builder{
		Length: new(uint64(summary.Length)), FileCount: new(uint64(summary.Files)), DirectoryCount: new(uint64(summary.Folders)),
		Quota: new(uint64(summary.Quota.Names)), SpaceConsumed: new(uint64(summary.Space)), SpaceQuota: new(uint64(summary.Quota.Space)),
		TypeQuotaInfos: typeQuotas(&summary), ErasureCodingPolicy: new(erasureCodingName(&summary)),
		SnapshotLength: new(uint64(summary.InSnapshots.Length)), SnapshotFileCount: new(uint64(summary.InSnapshots.Files)),
		SnapshotDirectoryCount: new(uint64(summary.InSnapshots.Folders)), SnapshotSpaceConsumed: new(uint64(summary.InSnapshots.Space)),
	}.Build()}.Build(), err
}

// erasureCodingName is what Apache says of a file, or a folder, that has no erasure coding.
func erasureCodingName(summary *namespace.Summary) string {
	if summary.Folders == 0 {
		return "Replicated"
	}
	return ""
}

func getQuotaUsage(c *call, view *namespace.View, r *wire.GetQuotaUsageRequest) (*wire.GetQuotaUsageResponse, error) {
	summary, err := view.Summary(c.who, r.GetPath())
	return wire.GetQuotaUsageResponse_builder{Usage: wire.QuotaUsage_builder{
		FileAndDirectoryCount: new(uint64(summary.Files + summary.Folders)), Quota: new(uint64(summary.Quota.Names)),
		SpaceConsumed: new(uint64(summary.Space)), SpaceQuota: new(uint64(summary.Quota.Space)), TypeQuotaInfos: typeQuotas(&summary),
	}.Build()}.Build(), err
}

func setStoragePolicy(c *call, r *wire.SetStoragePolicyRequest) {
	if r.GetPolicyName() == "" {
		c.failWrite(ipc.Errorf(wire.HadoopIllegalArgument, "Please provide a storage policy name"))
		return
	}
	c.write(new(wire.SetStoragePolicyResponse), "Cannot set storage policy for ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.SetStoragePolicy(c.who, r.GetSrc(), r.GetPolicyName())
	})
}

func unsetStoragePolicy(c *call, r *wire.UnsetStoragePolicyRequest) {
	c.write(new(wire.UnsetStoragePolicyResponse), "Cannot unset storage policy for ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.SetStoragePolicy(c.who, r.GetSrc(), "")
	})
}

func getStoragePolicy(c *call, view *namespace.View, r *wire.GetStoragePolicyRequest) (*wire.GetStoragePolicyResponse, error) {
	policy, err := view.StoragePolicy(c.who, r.GetPath())
	return wire.GetStoragePolicyResponse_builder{StoragePolicy: wirePolicy(policy)}.Build(), err
}

func getStoragePolicies(*call, *namespace.View, *wire.GetStoragePoliciesRequest) (*wire.GetStoragePoliciesResponse, error) {
	return wire.GetStoragePoliciesResponse_builder{Policies: convertAll(namespace.Policies(), wirePolicy)}.Build(), nil
}

func wirePolicy(policy namespace.Policy) *wire.BlockStoragePolicy {
	types := func(media []edit.StorageType) *wire.StorageTypes {
		return wire.StorageTypes_builder{StorageTypes: convertAll(media, wireStorageType)}.Build()
	}
	return wire.BlockStoragePolicy_builder{
		PolicyId: new(uint32(policy.ID)), Name: &policy.Name, CreationPolicy: types(policy.Types),
		CreationFallbackPolicy: types(policy.CreationFallbacks), ReplicationFallbackPolicy: types(policy.ReplicationFallbacks),
	}.Build()
}
