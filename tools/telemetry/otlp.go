package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	overHTTP = "http/protobuf"
	overGRPC = "grpc"
)

// protocolOf says how to send "TRACES" or "METRICS". It is empty unless a variable asks for them.
// The exporters read the other variables by themselves.
func protocolOf(signal string) (string, error) {
	variable := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	setting := func(name string) string {
		return cmp.Or(variable("OTEL_EXPORTER_OTLP_"+signal+"_"+name), variable("OTEL_EXPORTER_OTLP_"+name))
	}
	chooser := "OTEL_" + signal + "_EXPORTER"
	exporter, endpoint := strings.ToLower(variable(chooser)), setting("ENDPOINT")
	protocol := cmp.Or(strings.ToLower(setting("PROTOCOL")), overHTTP)
	target, err := url.Parse(endpoint)
	switch {
	case strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && endpoint == "",
		exporter == "prometheus" && signal == "METRICS":
		return "", nil
	case exporter != "" && exporter != "otlp":
		return "", fmt.Errorf("%s=%s is unsupported: want otlp or none", chooser, exporter)
	case protocol != overHTTP && protocol != overGRPC:
		return "", fmt.Errorf("the OTLP protocol %q is unsupported: want %s or %s", protocol, overHTTP, overGRPC)
	case endpoint != "" && (err != nil || target.Host == ""): // The exporters would fall back to their default.
		return "", fmt.Errorf("the OTLP endpoint %q is not a URL such as http://collector:4318", endpoint)
	}
	return protocol, nil
}

func (t *Telemetry) spanExporter() (exporter sdktrace.SpanExporter) {
	protocol, err := protocolOf("TRACES")
	switch protocol {
	case overHTTP:
		exporter, err = otlptracehttp.New(context.Background())
	case overGRPC:
		exporter, err = otlptracegrpc.New(context.Background())
	}
	if t.warn(err); err != nil || exporter == nil {
		return nil
	}
	return loggedSpans{exporter, t.warn}
}

func (t *Telemetry) metricExporter() (exporter sdkmetric.Exporter) {
	protocol, err := protocolOf("METRICS")
	switch protocol {
	case overHTTP:
		exporter, err = otlpmetrichttp.New(context.Background())
	case overGRPC:
		exporter, err = otlpmetricgrpc.New(context.Background())
	}
	if t.warn(err); err != nil || exporter == nil {
		return nil
	}
	return loggedMetrics{exporter, t.warn}
}

// These two keep a failure from the SDK, which would print every one, and outside the daemon's log.
type (
	loggedSpans struct {
		sdktrace.SpanExporter
		warn func(error)
	}
	loggedMetrics struct {
		sdkmetric.Exporter
		warn func(error)
	}
)

func (l loggedSpans) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	l.warn(l.SpanExporter.ExportSpans(ctx, spans))
	return nil
}

func (l loggedMetrics) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	l.warn(l.Exporter.Export(ctx, metrics))
	return nil
}
