package webhdfs

import (
	"encoding/base64"
	"fmt"
	"math"

	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func (c *call) locate(offset, length int64) (*wire.LocatedBlocks, error) {
	var response wire.GetBlockLocationsResponse
	request := wire.GetBlockLocationsRequest_builder{Src: &c.Path, Offset: new(uint64(offset)), Length: new(uint64(length))}.Build()
	err := c.invoke("getBlockLocations", request, &response)
	return response.GetLocations(), err
}

func (c *call) locateRange() (*wire.LocatedBlocks, error) {
	return c.locate(c.Int("offset", 0, 0), c.Int("length", math.MaxInt64, 0))
}

func transferAddress(node *wire.DatanodeInfo) string {
	return fmt.Sprintf("%s:%d", node.GetId().GetIpAddr(), node.GetId().GetXferPort())
}

func storageNames(types []wire.StorageType) []string { return each(types, wire.StorageType.String) }

func getFileBlockLocations(c *call) error {
	located, err := c.locateRange()
	return c.reply("BlockLocations", rest.Object{"BlockLocation": each(located.GetBlocks(), func(b *wire.LocatedBlock) rest.Object {
		return rest.Object{
			"offset": b.GetOffset(), "length": b.GetB().GetNumBytes(), "corrupt": b.GetCorrupt(),
			"storageTypes": storageNames(b.GetStorageTypes()), "cachedHosts": []string{}, "names": each(b.GetLocs(), transferAddress),
			"hosts":         each(b.GetLocs(), func(n *wire.DatanodeInfo) string { return n.GetId().GetHostName() }),
			"topologyPaths": each(b.GetLocs(), func(n *wire.DatanodeInfo) string { return n.GetLocation() + "/" + transferAddress(n) }),
		}
	})}, err)
}

// getLocatedBlocks serves the older form, which Java clients before 3.4 ask for.
func getLocatedBlocks(c *call) error {
	located, err := c.locateRange()
	return c.reply("LocatedBlocks", rest.Object{
		"fileLength": located.GetFileLength(), "isUnderConstruction": located.GetUnderConstruction(),
		"isLastBlockComplete": located.GetIsLastBlockComplete(), "lastLocatedBlock": describeBlock(located.GetLastBlock()),
		"locatedBlocks": each(located.GetBlocks(), describeBlock),
	}, err)
}

func describeBlock(located *wire.LocatedBlock) rest.Object {
	if located == nil {
		return nil
	}
	b := located.GetB()
	return rest.Object{
		"block":       rest.Object{"blockPoolId": b.GetPoolId(), "blockId": b.GetBlockId(), "numBytes": b.GetNumBytes(), "generationStamp": b.GetGenerationStamp()},
		"blockToken":  rest.Object{"urlString": tokenText(located.GetBlockToken())},
		"startOffset": located.GetOffset(), "isCorrupt": located.GetCorrupt(), "storageTypes": storageNames(located.GetStorageTypes()),
		"locations": each(located.GetLocs(), describeNode), "cachedLocations": []string{},
	}
}

// tokenText is a token as Java writes it: each field after its length, which takes one byte for fields as short as ours.
func tokenText(token *wire.Token) string {
	var out []byte
	for _, field := range [][]byte{token.GetIdentifier(), token.GetPassword(), []byte(token.GetKind()), []byte(token.GetService())} {
		out = append(append(out, byte(len(field))), field...)
	}
	return base64.RawURLEncoding.EncodeToString(out)
}

func describeNode(n *wire.DatanodeInfo) rest.Object {
	id := n.GetId()
	return rest.Object{
		"name": transferAddress(n), "ipAddr": id.GetIpAddr(), "hostName": id.GetHostName(), "storageID": id.GetDatanodeUuid(),
		"xferPort": id.GetXferPort(), "infoPort": id.GetInfoPort(), "infoSecurePort": id.GetInfoSecurePort(), "ipcPort": id.GetIpcPort(),
		"capacity": n.GetCapacity(), "dfsUsed": n.GetDfsUsed(), "remaining": n.GetRemaining(), "blockPoolUsed": n.GetBlockPoolUsed(),
		"cacheCapacity": n.GetCacheCapacity(), "cacheUsed": n.GetCacheUsed(), "xceiverCount": n.GetXceiverCount(),
		"lastUpdate": n.GetLastUpdate(), "lastUpdateMonotonic": n.GetLastUpdateMonotonic(),
		"lastBlockReportTime": n.GetLastBlockReportTime(), "lastBlockReportMonotonic": n.GetLastBlockReportMonotonic(),
		"networkLocation": n.GetLocation(), "adminState": n.GetAdminState().String(),
	}
}
