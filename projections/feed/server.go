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

// accounts keeps consumers in an account of their own, which borrows the JetStream API of the stream's. Permissions
// alone would not do: the server answers to any subject that a request names, even one that the stream stores.
const accounts = `accounts {
	feed {
		jetstream: enabled
		users: [{user: %q, password: %q}]
		exports: [{service: "$JS.API.>", response: stream}, {service: "$JS.ACK.>"}, {service: "$JS.FC.>"}, {stream: "_INBOX.>"}]
	}
	consumers {
		users: [{user: %q, password: %q, permissions: {
			subscribe: "_INBOX.>"
			publish: [
				"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.*",
				"$JS.API.CONSUMER.>", "$JS.ACK.>", "$JS.FC.>"
			]
		}}]
		imports: [
			{service: {account: feed, subject: "$JS.API.>"}}
			{service: {account: feed, subject: "$JS.ACK.>"}}
			{service: {account: feed, subject: "$JS.FC.>"}}
			{stream: {account: feed, subject: "_INBOX.>"}}
		]
	}
}`

// startServer runs a JetStream server on which the read-only credential may consume the stream, and do nothing else.
func startServer(o Options) (started *embedded.Server, err error) {
	writer, reader := bus.ReadWrite(o.Secret), bus.ReadOnly(o.Secret)
	options := &server.Options{JetStream: true, StoreDir: filepath.Clean(o.Dir), SyncInterval: syncInterval}
	if err = options.ProcessConfigString(fmt.Sprintf(accounts, writer.User, writer.Password, reader.User, reader.Password)); err == nil {
		started, err = embedded.Start(embedded.Port{Guard: o.Guard, Use: "its port", Address: o.Address, TLS: o.TLS}, o.Logger, options)
	}
	if err != nil {
		return nil, fmt.Errorf("the feed's server: %w", err)
	}
	return started, nil
}
