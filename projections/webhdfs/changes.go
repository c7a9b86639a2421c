package webhdfs

import (
	"errors"
	"path"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const folderPermission = 0o755

func mkdirs(c *call) error {
	masked, unmasked := c.Permission(folderPermission)
	permission := func(p client.Perm) *wire.FsPermission { return wire.FsPermission_builder{Perm: new(uint32(p))}.Build() }
	var response wire.MkdirsResponse
	request := wire.MkdirsRequest_builder{Src: &c.Path, Masked: permission(masked), Unmasked: permission(unmasked), CreateParent: new(true)}
	err := c.invoke("mkdirs", request.Build(), &response)
	return c.reply("boolean", response.GetResult(), err)
}

func rename(c *call) error {
	c.Required("destination")
	to := rest.Param(c.Request, "destination", "", func(text string) (string, error) {
		if !path.IsAbs(text) {
			return "", errors.New("want an absolute path")
		}
		return text, nil
	})
	options := c.Flags("renameoptions", "NONE", "OVERWRITE", "TO_TRASH")
	return c.do(func() error {
		if len(options) == 0 {
			return c.replyWhether(c.files.Rename(c.Context(), c.Path, to))
		}
		return c.files.Move(c.Context(), c.Path, to, client.MoveOptions{Overwrite: options["OVERWRITE"], ToTrash: options["TO_TRASH"]})
	})
}

func deletePath(c *call) error {
	var response wire.DeleteResponse
	err := c.invoke("delete", wire.DeleteRequest_builder{Src: &c.Path, Recursive: new(c.Bool("recursive", false))}.Build(), &response)
	return c.reply("boolean", response.GetResult(), err)
}

func concat(c *call) error {
	request := wire.ConcatRequest_builder{Trg: &c.Path, Srcs: strings.Split(c.Required("sources"), ",")}
	return c.invoke("concat", request.Build(), new(wire.ConcatResponse))
}

func truncate(c *call) error {
	c.Required("newlength")
	length := c.Int("newlength", -1, 0)
	return c.do(func() error {
		done, err := c.files.Truncate(c.Context(), c.Path, length)
		return c.reply("boolean", done, err)
	})
}

func setReplication(c *call) error {
	replicas := c.Replication()
	return c.do(func() error {
		if replicas == 0 {
			defaults, err := c.files.ServerDefaults(c.Context())
			if err != nil {
				return err
			}
			replicas = defaults.Replication
		}
		return c.replyWhether(c.files.SetReplication(c.Context(), c.Path, replicas))
	})
}

func setOwner(c *call) error {
	if c.Text("owner") == "" && c.Text("group") == "" {
		return ipc.Errorf(wire.IllegalArgumentException, "Both owner and group are empty.")
	}
	return c.files.Chown(c.Context(), c.Path, c.Text("owner"), c.Text("group"))
}

func setPermission(c *call) error {
	permission, _ := c.Permission(folderPermission)
	return c.do(func() error { return c.files.Chmod(c.Context(), c.Path, permission) })
}

func setTimes(c *call) error {
	request := wire.SetTimesRequest_builder{
		Src: &c.Path, Mtime: new(uint64(c.Int("modificationtime", -1, -1))), Atime: new(uint64(c.Int("accesstime", -1, -1))),
	}
	return c.invoke("setTimes", request.Build(), new(wire.SetTimesResponse))
}

func (c *call) quota(name string) int64 { return c.Int(name, client.KeepQuota, client.NoQuota) }

func setQuota(c *call) error {
	names, space := c.quota("namespacequota"), c.quota("storagespacequota")
	return c.do(func() error { return c.files.SetQuota(c.Context(), c.Path, names, space) })
}

func setTypeQuota(c *call) error {
	medium, space := strings.ToUpper(c.Required("storagetype")), c.quota("storagespacequota")
	return c.do(func() error { return c.files.SetTypeQuota(c.Context(), c.Path, medium, space) })
}

func setStoragePolicy(c *call) error {
	policy := c.Required("storagepolicy")
	return c.do(func() error { return c.files.SetStoragePolicy(c.Context(), c.Path, policy) })
}
