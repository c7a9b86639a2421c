// Package wire holds the protobuf messages of Hadoop's protocols, with only the fields that TuskFS reads or writes.
//
// After editing a .proto file, run go generate here. It needs protoc.
package wire

//go:generate sh -c "cd ../.. && protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --go_out=. --go_opt=paths=source_relative,default_api_level=API_OPAQUE transfer/wire/*.proto"

// The protocols, by the names that their callers give.
const (
	ClientProtocol          = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	ClientDatanodeProtocol  = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol"
	HAServiceProtocol       = "org.apache.hadoop.ha.HAServiceProtocol"
	ZKFCProtocol            = "org.apache.hadoop.ha.ZKFCProtocol"
	GetUserMappingsProtocol = "org.apache.hadoop.tools.GetUserMappingsProtocol"
	RefreshMappingsProtocol = "org.apache.hadoop.security.RefreshUserMappingsProtocol"
)
