package feed

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/embedded"
)

// syncInterval is how often the embedded server syncs the stream. What a power cut takes is published again, the same.
const syncInterval = time.Second

// startServer runs a JetStream server on which the read-only credential may consume the stream, and do nothing else.
func startServer(o Options) (*server.Server, error) {
	writer, reader := bus.ReadWrite(o.Secret), bus.ReadOnly(o.Secret)
	consuming := []string{
		"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.*",
		"$JS.API.CONSUMER.>", "$JS.ACK.>", "$JS.FC.>",
	}
	started, err := embedded.Start(o.Address, o.Logger, &server.Options{
		JetStream: true, StoreDir: filepath.Clean(o.Dir), SyncInterval: syncInterval,
		Users: []*server.User{
			{Username: writer.User, Password: writer.Password},
			{Username: reader.User, Password: reader.Password, Permissions: &server.Permissions{
				Publish:   &server.SubjectPermission{Allow: consuming},
				Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
			}},
		},
	})
	if err != nil {
		return nil, fmt.Errorf("the feed's server: %w", err)
	}
	return started, nil
}
