// Package tracing carries an OpenTelemetry trace from a client through the daemons. Only a client begins a trace, so
// a request that brings none costs a daemon one comparison.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Scope names TuskFS as the source of spans and metrics.
const Scope = "github.com/tuskfs/tuskfs"

const parentKey = "traceparent"

// Tracer continues traces in a daemon. The zero Tracer drops them.
type Tracer struct{ Provider trace.TracerProvider }

// Span is a step of a sampled trace. The zero Span does nothing, and so do its children.
type Span struct{ span trace.Span }

// Continue begins the serving of a request that brought a W3C traceparent. One that is missing or malformed gives the zero Span.
func (t Tracer) Continue(parent []byte, name string) Span {
	if len(parent) == 0 || t.Provider == nil {
		return Span{}
	}
	ctx := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{parentKey: string(parent)})
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return Span{}
	}
	return start(ctx, t.Provider, name, trace.SpanKindServer)
}

// From returns the span that a client's caller has put in ctx.
func From(ctx context.Context) Span { return sampled(trace.SpanFromContext(ctx)) }

func start(parent context.Context, provider trace.TracerProvider, name string, kind trace.SpanKind) Span {
	_, span := provider.Tracer(Scope).Start(parent, name, trace.WithSpanKind(kind))
	return sampled(span)
}

func sampled(span trace.Span) Span {
	if !span.SpanContext().IsSampled() {
		return Span{}
	}
	return Span{span}
}

// Sampled is false for the zero Span.
func (s Span) Sampled() bool { return s.span != nil }

// Call begins a step that another process serves.
func (s Span) Call(name string) Span {
	if s.span == nil {
		return s
	}
	return start(s.context(), s.span.TracerProvider(), name, trace.SpanKindClient)
}

func (s Span) context() context.Context { return trace.ContextWithSpan(context.Background(), s.span) }

// Parent is what to send so that [Tracer.Continue] makes a child of this span. It is nil for the zero Span.
func (s Span) Parent() []byte {
	if s.span == nil {
		return nil
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(s.context(), carrier)
	return []byte(carrier[parentKey])
}

// Note adds a number to the span.
func (s Span) Note(key string, value int64) {
	if s.span != nil {
		s.span.SetAttributes(attribute.Int64(key, value))
	}
}

// End ends the span, as failed unless err is nil.
func (s Span) End(err error) {
	if s.span == nil {
		return
	}
	if err != nil {
		s.span.SetStatus(codes.Error, err.Error())
	}
	s.span.End()
}
