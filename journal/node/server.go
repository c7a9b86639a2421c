package node

import (
	"github.com/nats-io/nats-server/v2/server"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/embedded"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

// maxPendingBytes bounds what the server keeps for one slow client before it drops the connection.
const maxPendingBytes = 32 << 20

func (n *Node) startServer() (err error) {
	writer, reader := bus.ReadWrite(n.options.Secret), bus.ReadOnly(n.options.Secret)
	at := embedded.Port{Guard: n.options.Guard, Use: "the bus's port", Address: n.options.Address, TLS: n.options.TLS != nil}
	n.server, err = embedded.Start(at, n.options.Logger, &server.Options{
		NoSystemAccount: true, MaxPayload: bus.MaxMessageBytes, MaxPending: maxPendingBytes,
		// One frozen subscriber must not stall those who publish to it.
		NoFastProducerStall: true,
		Users: []*server.User{
			{Username: writer.User, Password: writer.Password},
			{Username: reader.User, Password: reader.Password, Permissions: &server.Permissions{
				Publish:   &server.SubjectPermission{Allow: []string{protocol.ChannelRead.Subject(">")}},
				Subscribe: &server.SubjectPermission{Allow: []string{reader.User + ".>"}},
			}},
		},
	})
	return err
}
