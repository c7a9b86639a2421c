package clientrpc

import (
	"context"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

var states = map[namenode.Role]wire.HAServiceState{
	namenode.Active: wire.HAServiceState_ACTIVE, namenode.Standby: wire.HAServiceState_STANDBY, namenode.Observer: wire.HAServiceState_OBSERVER,
}

func getServiceStatus(c *call, _ *wire.GetServiceStatusRequest) {
	role := c.node.Role()
	status := wire.GetServiceStatusResponse_builder{State: new(states[role]), ReadyToBecomeActive: new(true)}.Build()
	if err := c.node.ReadyToLead(); err != nil && role != namenode.Active {
		status.SetReadyToBecomeActive(false)
		status.SetNotReadyReason(err.Error())
	}
	c.Reply(status)
}

func getHAServiceState(c *call, _ *wire.HAServiceStateRequest) {
	c.Reply(wire.HAServiceStateResponse_builder{State: new(states[c.node.Role()])}.Build())
}

// msync's answer is its state id.
func msync(c *call, _ *wire.MsyncRequest) {
	c.node.ReadActive(c, func(*namespace.View) { c.Reply(new(wire.MsyncResponse)) })
}

func monitorHealth(c *call, _ *namespace.View, _ *wire.MonitorHealthRequest) (*wire.MonitorHealthResponse, error) {
	if c.node.Checkpoints().LowOnSpace() {
		return nil, ipc.Errorf(wire.HealthCheckFailedException, "The NameNode has no resources available: the disk of its folders is nearly full")
	}
	return new(wire.MonitorHealthResponse), nil
}

func (c *call) transition(request *wire.HAStateChangeRequestInfo, become func(context.Context) error) error {
	switch source, automatic := request.GetReqSource(), c.node.AutomaticFailover(); {
	case !c.node.HighlyAvailable():
		return ipc.Errorf(wire.ServiceFailedException, "HA for namenode is not enabled")
	case source == wire.HARequestSource_REQUEST_BY_USER && automatic:
		return ipc.Errorf(wire.AccessControlException, "Manual HA control for this NameNode is disallowed, because automatic HA is enabled.")
	case source == wire.HARequestSource_REQUEST_BY_ZKFC:
		return unsupported("use for a ZooKeeper failover controller: stop it")
	}
	return become(c.Context())
}

func transitionToActive(c *call, _ *namespace.View, r *wire.TransitionToActiveRequest) (*wire.TransitionToActiveResponse, error) {
	return new(wire.TransitionToActiveResponse), c.transition(r.GetReqInfo(), c.node.BecomeActive)
}

func transitionToStandby(c *call, _ *namespace.View, r *wire.TransitionToStandbyRequest) (*wire.TransitionToStandbyResponse, error) {
	return new(wire.TransitionToStandbyResponse), c.transition(r.GetReqInfo(), c.node.BecomeStandby)
}

func transitionToObserver(c *call, _ *namespace.View, r *wire.TransitionToObserverRequest) (*wire.TransitionToObserverResponse, error) {
	return new(wire.TransitionToObserverResponse), c.transition(r.GetReqInfo(), c.node.BecomeObserver)
}

func gracefulFailover(c *call, _ *namespace.View, _ *wire.GracefulFailoverRequest) (*wire.GracefulFailoverResponse, error) {
	return new(wire.GracefulFailoverResponse), c.node.TakeOver(c.Context())
}

// cedeActive's time is signed, though the protocol says otherwise: Hadoop ends a pause with -1.
func cedeActive(c *call, _ *namespace.View, r *wire.CedeActiveRequest) (*wire.CedeActiveResponse, error) {
	return new(wire.CedeActiveResponse), c.node.Cede(c.Context(), time.Duration(int32(r.GetMillisToCede()))*time.Millisecond)
}
