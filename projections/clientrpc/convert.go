package clientrpc

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func convertAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// checkKnown refuses numbers that name no value of their enum, which Go's protobuf lets through.
func checkKnown(values ...protoreflect.Enum) error {
	for _, value := range values {
		if value.Descriptor().Values().ByNumber(value.Number()) == nil {
			return ipc.Errorf(wire.HadoopIllegalArgument, "%d is no %s", value.Number(), value.Descriptor().Name())
		}
	}
	return nil
}
