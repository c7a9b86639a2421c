package webhdfs

import (
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/tuskfs/tuskfs/projections/users"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const trashFolder = ".Trash"

func (c *call) home() string { return path.Join(c.options.HomePrefix, users.ShortName(c.User)) }

func getHomeDirectory(c *call) error { return c.reply("Path", c.home(), nil) }
func getTrashRoot(c *call) error     { return c.reply("Path", path.Join(c.home(), trashFolder), nil) }

func getTrashRoots(c *call) error {
	homes := []string{c.home()}
	if c.Bool("allusers", false) {
		homes = nil
		for home, err := range c.files.List(c.Context(), c.options.HomePrefix) {
			if err == nil {
				homes = append(homes, home.Path)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	var roots []rest.Object
	for _, home := range homes {
		s, err := c.files.Stat(c.Context(), path.Join(home, trashFolder))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		roots = append(roots, rest.Object{
			"path": s.Path, "length": s.Size, "isdir": s.IsDir, "block_replication": s.Replication, "blocksize": s.BlockSize,
			"modification_time": s.ModTime.UnixMilli(), "access_time": max(0, s.AccessTime.UnixMilli()),
			"permission": octal(uint32(s.Perm)), "owner": s.Owner, "group": s.Group,
		})
	}
	return c.reply("Paths", roots, c.Err())
}

func getServerDefaults(c *call) error {
	var response wire.GetServerDefaultsResponse
	err := c.invoke("getServerDefaults", new(wire.GetServerDefaultsRequest), &response)
	d := response.GetServerDefaults()
	return c.reply("FsServerDefaults", rest.Object{
		"blockSize": d.GetBlockSize(), "bytesPerChecksum": d.GetBytesPerChecksum(), "writePacketSize": d.GetWritePacketSize(),
		"replication": d.GetReplication(), "fileBufferSize": d.GetFileBufferSize(), "encryptDataTransfer": d.GetEncryptDataTransfer(),
		"trashInterval": d.GetTrashInterval(), "checksumType": int(d.GetChecksumType()), "keyProviderUri": d.GetKeyProviderUri(),
		"defaultStoragePolicyId": d.GetPolicyId(),
	}, err)
}

func getStatus(c *call) error {
	space, err := c.files.Space(c.Context())
	return c.reply("FsStatus", rest.Object{"capacity": space.Capacity, "used": space.Used, "remaining": space.Remaining}, err)
}

// getDelegationToken answers as a cluster without Kerberos does.
func getDelegationToken(c *call) error { return c.reply("Token", nil, nil) }

// getECPolicy answers as for a path that is replicated, which all are.
func getECPolicy(c *call) error {
	request := wire.GetErasureCodingPolicyRequest_builder{Src: &c.Path}.Build()
	if err := c.invoke("getErasureCodingPolicy", request, new(wire.GetErasureCodingPolicyResponse)); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(c.w, "null\n")
	return nil
}

func getAllStoragePolicies(c *call) error {
	var response wire.GetStoragePoliciesResponse
	err := c.invoke("getStoragePolicies", new(wire.GetStoragePoliciesRequest), &response)
	return c.reply("BlockStoragePolicies", rest.Object{"BlockStoragePolicy": each(response.GetPolicies(), describePolicy)}, err)
}

func getStoragePolicy(c *call) error {
	var response wire.GetStoragePolicyResponse
	err := c.invoke("getStoragePolicy", wire.GetStoragePolicyRequest_builder{Path: &c.Path}.Build(), &response)
	return c.reply("BlockStoragePolicy", describePolicy(response.GetStoragePolicy()), err)
}

func describePolicy(p *wire.BlockStoragePolicy) rest.Object {
	return rest.Object{
		"id": p.GetPolicyId(), "name": p.GetName(), "copyOnCreateFile": p.GetName() == "LAZY_PERSIST",
		"storageTypes":         storageNames(p.GetCreationPolicy().GetStorageTypes()),
		"creationFallbacks":    storageNames(p.GetCreationFallbackPolicy().GetStorageTypes()),
		"replicationFallbacks": storageNames(p.GetReplicationFallbackPolicy().GetStorageTypes()),
	}
}
