package client

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// TypeQuota limits the bytes of a subtree's replicas on one type of storage. Quota is -1 where unset.
type TypeQuota struct{ Quota, Used int64 }

// TypeQuotas tells a path's quotas by storage type, such as "SSD". A type without one may be left out.
func (c *Client) TypeQuotas(ctx context.Context, name string) (map[string]TypeQuota, error) {
	var response wire.GetQuotaUsageResponse
	err := c.call(ctx, "getQuotaUsage", name, wire.GetQuotaUsageRequest_builder{Path: clean(name)}.Build(), &response)
	quotas := map[string]TypeQuota{}
	for _, info := range response.GetUsage().GetTypeQuotaInfos().GetTypeQuotaInfo() {
		quotas[info.GetType().String()] = TypeQuota{Quota: int64(info.GetQuota()), Used: int64(info.GetConsumed())}
	}
	return quotas, err
}

// SetTypeQuota limits the bytes of a folder's replicas on one type of storage, such as "SSD". NoQuota lifts the limit.
func (c *Client) SetTypeQuota(ctx context.Context, name, storageType string, space int64) error {
	medium, known := wire.StorageType_value[storageType]
	if !known || space < NoQuota {
		return pathError("setQuota", name, fmt.Errorf("%w: a quota of %d bytes on storage type %q", fs.ErrInvalid, space, storageType))
	}
	request := wire.SetQuotaRequest_builder{
		Path: clean(name), NamespaceQuota: new(uint64(KeepQuota)), StoragespaceQuota: new(uint64(space)), StorageType: new(wire.StorageType(medium)),
	}.Build()
	return c.call(ctx, "setQuota", name, request, &wire.SetQuotaResponse{})
}
