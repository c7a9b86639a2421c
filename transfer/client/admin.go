package client

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// NameNode makes an operator's calls on one NameNode, whatever its role. They are not retried.
type NameNode struct {
	client  *Client
	address string
}

// NameNode addresses the NameNode at host:port.
func (c *Client) NameNode(address string) NameNode { return NameNode{c, address} }

// callOnce makes one call over a connection of its own.
func (c *Client) callOnce(ctx context.Context, timeout time.Duration, address, protocol, method string, request, response proto.Message) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s did not answer within %v", address, timeout))
	defer cancel()
	server := ipc.NewClient(address, protocol, c.identity)
	defer server.Close()
	return publicError(server.Call(ctx, method, request, response))
}

func (n NameNode) call(ctx context.Context, protocol, method string, request, response proto.Message) error {
	return n.client.callOnce(ctx, n.client.options.CallTimeout, n.address, protocol, method, request, response)
}

// SafeModeAction is what SafeMode does.
type SafeModeAction = wire.SafeModeAction

// The actions.
const (
	SafeModeGet       = wire.SafeModeAction_SAFEMODE_GET
	SafeModeEnter     = wire.SafeModeAction_SAFEMODE_ENTER
	SafeModeLeave     = wire.SafeModeAction_SAFEMODE_LEAVE
	SafeModeForceExit = wire.SafeModeAction_SAFEMODE_FORCE_EXIT
)

// SafeMode acts on safe mode, and tells whether it is on afterwards.
func (n NameNode) SafeMode(ctx context.Context, action SafeModeAction) (on bool, err error) {
	var response wire.SetSafeModeResponse
	err = n.call(ctx, wire.ClientProtocol, "setSafeMode", wire.SetSafeModeRequest_builder{Action: &action, Checked: new(false)}.Build(), &response)
	return response.GetResult(), err
}

// SaveNamespace takes a checkpoint. If seconds or edits is set, it does so only when the last one is further back than that.
func (n NameNode) SaveNamespace(ctx context.Context, seconds, edits uint64) (saved bool, err error) {
	var response wire.SaveNamespaceResponse
	err = n.call(ctx, wire.ClientProtocol, "saveNamespace", wire.SaveNamespaceRequest_builder{TimeWindow: &seconds, TxGap: &edits}.Build(), &response)
	return err == nil && response.GetSaved(), err
}

// RestoreFailedStorage sets whether failed name folders are taken back: "true", "false" or "check". It returns the setting.
func (n NameNode) RestoreFailedStorage(ctx context.Context, setting string) (bool, error) {
	var response wire.RestoreFailedStorageResponse
	err := n.call(ctx, wire.ClientProtocol, "restoreFailedStorage", wire.RestoreFailedStorageRequest_builder{Arg: &setting}.Build(), &response)
	return response.GetResult(), err
}

// RefreshNodes makes the NameNode read its hosts files again.
func (n NameNode) RefreshNodes(ctx context.Context) error {
	return n.call(ctx, wire.ClientProtocol, "refreshNodes", &wire.RefreshNodesRequest{}, &wire.RefreshNodesResponse{})
}

// MetaSave makes the NameNode describe its blocks and DataNodes in a file of its log folder.
func (n NameNode) MetaSave(ctx context.Context, file string) error {
	return n.call(ctx, wire.ClientProtocol, "metaSave", wire.MetaSaveRequest_builder{Filename: &file}.Build(), &wire.MetaSaveResponse{})
}

// Groups lists a user's groups as the NameNode knows them.
func (n NameNode) Groups(ctx context.Context, user string) ([]string, error) {
	var response wire.GetGroupsForUserResponse
	err := n.call(ctx, wire.GetUserMappingsProtocol, "getGroupsForUser", wire.GetGroupsForUserRequest_builder{User: &user}.Build(), &response)
	return response.GetGroups(), err
}

// RefreshGroups makes the NameNode forget the groups that it has looked up.
func (n NameNode) RefreshGroups(ctx context.Context) error {
	return n.call(ctx, wire.RefreshMappingsProtocol, "refreshUserToGroupsMappings",
		&wire.RefreshUserToGroupsMappingsRequest{}, &wire.RefreshUserToGroupsMappingsResponse{})
}

// RefreshProxyUsers makes the NameNode read again who may act for whom.
func (n NameNode) RefreshProxyUsers(ctx context.Context) error {
	return n.call(ctx, wire.RefreshMappingsProtocol, "refreshSuperUserGroupsConfiguration",
		&wire.RefreshSuperUserGroupsConfigurationRequest{}, &wire.RefreshSuperUserGroupsConfigurationResponse{})
}

// RollEdits makes the active start a new journal segment, and returns its first txid.
func (c *Client) RollEdits(ctx context.Context) (uint64, error) {
	var response wire.RollEditsResponse
	err := c.namenodes.call(ctx, "rollEdits", &wire.RollEditsRequest{}, &response)
	return response.GetNewSegmentTxId(), err
}

// Role is a NameNode's part in its cluster.
type Role = wire.HAServiceState

// The roles.
const (
	Active   = wire.HAServiceState_ACTIVE
	Standby  = wire.HAServiceState_STANDBY
	Observer = wire.HAServiceState_OBSERVER
)

// ServiceStatus is a NameNode's role, and whether it could take over.
type ServiceStatus struct {
	Role           Role
	Ready          bool
	NotReadyReason string
}

// Status asks for the NameNode's role.
func (n NameNode) Status(ctx context.Context) (ServiceStatus, error) {
	var r wire.GetServiceStatusResponse
	err := n.call(ctx, wire.HAServiceProtocol, "getServiceStatus", &wire.GetServiceStatusRequest{}, &r)
	return ServiceStatus{Role: r.GetState(), Ready: r.GetReadyToBecomeActive(), NotReadyReason: r.GetNotReadyReason()}, err
}

// CheckHealth fails if the NameNode finds itself unwell.
func (n NameNode) CheckHealth(ctx context.Context) error {
	return n.call(ctx, wire.HAServiceProtocol, "monitorHealth", &wire.MonitorHealthRequest{}, &wire.MonitorHealthResponse{})
}

// Transition gives the NameNode a role. Under automatic failover it must be forced.
func (n NameNode) Transition(ctx context.Context, role Role, forced bool) error {
	source := wire.HARequestSource_REQUEST_BY_USER
	if forced {
		source = wire.HARequestSource_REQUEST_BY_USER_FORCED
	}
	info := wire.HAStateChangeRequestInfo_builder{ReqSource: &source}.Build()
	switch role {
	case Active:
		request := wire.TransitionToActiveRequest_builder{ReqInfo: info}.Build()
		return n.call(ctx, wire.HAServiceProtocol, "transitionToActive", request, &wire.TransitionToActiveResponse{})
	case Standby:
		request := wire.TransitionToStandbyRequest_builder{ReqInfo: info}.Build()
		return n.call(ctx, wire.HAServiceProtocol, "transitionToStandby", request, &wire.TransitionToStandbyResponse{})
	case Observer:
		request := wire.TransitionToObserverRequest_builder{ReqInfo: info}.Build()
		return n.call(ctx, wire.HAServiceProtocol, "transitionToObserver", request, &wire.TransitionToObserverResponse{})
	default:
		return fmt.Errorf("a NameNode cannot be given the role %v", role)
	}
}

// TakeOver makes the NameNode the active, gracefully, under automatic failover. The address must be that of its
// failover controller's port.
func (n NameNode) TakeOver(ctx context.Context) error {
	return n.call(ctx, wire.ZKFCProtocol, "gracefulFailover", &wire.GracefulFailoverRequest{}, &wire.GracefulFailoverResponse{})
}
