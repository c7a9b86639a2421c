package datanode

import (
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/packet"
)

// traced serves a request within its client's trace, if it has one. The next DataNode's span becomes a child of this one's.
func (t *transferServer) traced(request proto.Message, serve func() error) error {
	header, _ := claimOf(request)
	parent := header.GetTraceInfo().GetSpanContext()
	if parent == nil {
		return serve()
	}
	span := t.options.Tracer.Continue(parent, string(request.ProtoReflect().Descriptor().Name()))
	span.Note("tuskfs.block", int64(header.GetBlock().GetBlockId()))
	packet.SetTrace(header, span)
	err := serve()
	span.End(err)
	return err
}
