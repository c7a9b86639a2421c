package packet

import (
	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// SetTrace makes span the parent of the work that a header asks for. The zero span leaves the header as it is.
func SetTrace(header *wire.BaseHeader, span tracing.Span) {
	if span.Sampled() {
		header.SetTraceInfo(wire.DataTransferTraceInfo_builder{SpanContext: span.Parent()}.Build())
	}
}
