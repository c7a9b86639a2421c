package client

import (
	"context"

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
