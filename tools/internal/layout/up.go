package layout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	pollPeriod   = 5 * time.Millisecond
	probeTimeout = 5 * time.Second
)

// Launcher runs a layout's daemons.
type Launcher interface {
	// Prepare fills a NameNode's folder if it is empty: the first NameNode formats, and the others copy from it.
	Prepare(ctx context.Context, name string, first bool) error
	// Launch starts a daemon, and returns once it listens.
	Launch(ctx context.Context, name string) error
}

// Up starts every daemon, each once those that it needs are there.
func (l *Layout) Up(ctx context.Context, launcher Launcher) error {
	if err := Together(ctx, l.Names(JournalNode), launcher.Launch); err != nil {
		return err
	}
	nameNode := func(ctx context.Context, name string) error {
		if err := launcher.Prepare(ctx, name, name == NameNode.Name(1)); err != nil {
			return err
		}
		return launcher.Launch(ctx, name)
	}
	nameNodes := l.Names(NameNode)
	if err := Together(ctx, nameNodes[:1], nameNode); err != nil {
		return err
	}
	if err := Together(ctx, nameNodes[1:], nameNode); err != nil {
		return err
	}
	return Together(ctx, l.Names(DataNode), launcher.Launch)
}

// Together runs step for all the daemons at once, and returns the first error under its daemon's name.
func Together(ctx context.Context, names []string, step func(ctx context.Context, name string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, name := range names {
		group.Go(func() error {
			if err := step(ctx, name); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// Poll calls check until it returns nil. If ctx ends first, the error says what check last found.
func Poll(ctx context.Context, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if clock.Sleep(ctx, clock.Real{}, pollPeriod) != nil {
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		}
	}
}

// Ready returns nil if a write would succeed and reach the running DataNodes, whichever running NameNode were to serve it.
func (l *Layout) Ready(ctx context.Context, running []string) error {
	for _, name := range ofKind(running, NameNode) {
		if err := l.nameNodeReady(ctx, name, ofKind(running, DataNode)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	_, err := l.Active(ctx, running)
	return err
}

func (l *Layout) nameNodeReady(ctx context.Context, name string, dataNodes []string) error {
	var report wire.GetDatanodeReportResponse
	live := wire.GetDatanodeReportRequest_builder{Type: wire.DatanodeReportType_LIVE.Enum()}.Build()
	if err := l.call(ctx, name, wire.ClientProtocol, "getDatanodeReport", live, &report); err != nil {
		return err
	}
	for _, dataNode := range dataNodes {
		if !slices.ContainsFunc(report.GetDi(), func(info *wire.DatanodeInfo) bool {
			return l.address(DataNode, int(info.GetId().GetXferPort())) == l.Endpoints(dataNode).Data
		}) {
			return fmt.Errorf("%s has not reported", dataNode)
		}
	}
	var safeMode wire.SetSafeModeResponse
	get := wire.SetSafeModeRequest_builder{Action: wire.SafeModeAction_SAFEMODE_GET.Enum()}.Build()
	if err := l.call(ctx, name, wire.ClientProtocol, "setSafeMode", get, &safeMode); err != nil {
		return err
	}
	if safeMode.GetResult() {
		return errors.New("it is in safe mode")
	}
	return nil
}

// Active returns the running NameNode that says it is active.
func (l *Layout) Active(ctx context.Context, running []string) (string, error) {
	errs := []error{errors.New("no NameNode is active")}
	for _, name := range ofKind(running, NameNode) {
		var status wire.GetServiceStatusResponse
		err := l.call(ctx, name, wire.HAServiceProtocol, "getServiceStatus", &wire.GetServiceStatusRequest{}, &status)
		if err == nil && status.GetState() == wire.HAServiceState_ACTIVE {
			return name, nil
		}
		errs = append(errs, err)
	}
	return "", errors.Join(errs...)
}

func (l *Layout) call(ctx context.Context, name, protocol, method string, request, response proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	connection := ipc.NewClient(l.Endpoints(name).RPC, protocol, ipc.NewIdentity(l.superuser, ""))
	defer connection.Close()
	return connection.Call(ctx, method, request, response)
}

func ofKind(names []string, kind Kind) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return KindOf(name) != kind })
}
