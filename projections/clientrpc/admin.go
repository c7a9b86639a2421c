package clientrpc

import (
	"io"
	"math"
	"path/filepath"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/fsck"
	"github.com/tuskfs/tuskfs/projections/users"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func setSafeMode(c *call, r *wire.SetSafeModeRequest) {
	serve := func(view *namespace.View) {
		c.Go(func() {
			err := c.changeSafeMode(view, r.GetAction())
			c.finish(wire.SetSafeModeResponse_builder{Result: new(c.node.InSafeMode())}.Build(), err)
		})
	}
	if r.GetChecked() {
		c.node.ReadActive(c, serve)
	} else {
		serve(c.node.View())
	}
}

func (c *call) changeSafeMode(view *namespace.View, action wire.SafeModeAction) error {
	if action == wire.SafeModeAction_SAFEMODE_GET {
		return nil
	}
	if err := view.CheckSuperuser(c.who); err != nil {
		return err
	}
	switch action {
	case wire.SafeModeAction_SAFEMODE_ENTER:
		c.node.EnterSafeMode()
	case wire.SafeModeAction_SAFEMODE_LEAVE, wire.SafeModeAction_SAFEMODE_FORCE_EXIT:
		return c.node.LeaveSafeMode(c.Context(), action == wire.SafeModeAction_SAFEMODE_FORCE_EXIT)
	default:
		return checkKnown(action)
	}
	return nil
}

func saveNamespace(c *call, _ *namespace.View, r *wire.SaveNamespaceRequest) (*wire.SaveNamespaceResponse, error) {
	window := time.Duration(min(r.GetTimeWindow(), math.MaxInt32)) * time.Second
	saved, err := c.node.Checkpoints().SaveNow(c.Context(), window, r.GetTxGap())
	return wire.SaveNamespaceResponse_builder{Saved: &saved}.Build(), err
}

func rollEdits(c *call, _ *namespace.View, _ *wire.RollEditsRequest) (*wire.RollEditsResponse, error) {
	first, err := c.node.Roll(c.Context())
	return wire.RollEditsResponse_builder{NewSegmentTxId: &first}.Build(), err
}

func restoreFailedStorage(c *call, _ *namespace.View, r *wire.RestoreFailedStorageRequest) (*wire.RestoreFailedStorageResponse, error) {
	switch arg := r.GetArg(); arg {
	case "true", "false":
		c.node.Checkpoints().SetRestoreFailed(arg == "true")
	case "check":
	default:
		return nil, ipc.Errorf(wire.HadoopIllegalArgument, "%.40q: want true, false or check", arg)
	}
	return wire.RestoreFailedStorageResponse_builder{Result: new(c.node.Checkpoints().RestoreFailed())}.Build(), nil
}

func refreshNodes(c *call, _ *namespace.View, _ *wire.RefreshNodesRequest) (*wire.RefreshNodesResponse, error) {
	return new(wire.RefreshNodesResponse), c.node.Fleet().Refresh(c.Context())
}

func getGroupsForUser(c *call, _ *namespace.View, r *wire.GetGroupsForUserRequest) (*wire.GetGroupsForUserResponse, error) {
	if err := checkUserName(r.GetUser()); err != nil {
		return nil, err
	}
	return wire.GetGroupsForUserResponse_builder{Groups: c.users.Groups(users.ShortName(r.GetUser()))}.Build(), nil
}

func (c *call) refreshUsers() error {
	settings, err := c.options.Users()
	if err == nil {
		c.users.Refresh(settings)
	}
	return err
}

func refreshUserToGroupsMappings(c *call, _ *namespace.View, _ *wire.RefreshUserToGroupsMappingsRequest) (*wire.RefreshUserToGroupsMappingsResponse, error) {
	return new(wire.RefreshUserToGroupsMappingsResponse), c.refreshUsers()
}

func refreshSuperUserGroupsConfiguration(c *call, _ *namespace.View, _ *wire.RefreshSuperUserGroupsConfigurationRequest) (*wire.RefreshSuperUserGroupsConfigurationResponse, error) {
	return new(wire.RefreshSuperUserGroupsConfigurationResponse), c.refreshUsers()
}

// metaSave writes the state of the blocks and the DataNodes to a file in the NameNode's log folder.
func metaSave(c *call, view *namespace.View, r *wire.MetaSaveRequest) (*wire.MetaSaveResponse, error) {
	name, folder := r.GetFilename(), c.options.LogFolder
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return nil, ipc.Errorf(wire.HadoopIllegalArgument, "%.200q: want a file name with no folder", name)
	}
	if err := disk.MkdirAll(c.options.Disk, folder); err != nil {
		return nil, err
	}
	return new(wire.MetaSaveResponse), disk.Replace(c.options.Disk, filepath.Join(folder, name), func(w io.Writer) error {
		return fsck.WriteState(w, view, c.node.Fleet())
	})
}
