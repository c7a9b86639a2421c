package clientrpc

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/users"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// maxCallerContext is how much of a caller's context an edit keeps, as in Hadoop's audit log.
const maxCallerContext = 128

// call is an RPC whose caller has been identified.
type call struct {
	*ipc.Call
	*service
	who     *namespace.Caller
	method  string
	request proto.Message
	span    tracing.Span
}

// Span covers the call until its answer.
func (c *call) Span() tracing.Span { return c.span }

// Fail tells the client, unless the outcome is in doubt.
func (c *call) Fail(err error) {
	c.audit(err)
	c.span.End(err)
	if errors.Is(err, namenode.ErrInDoubt) {
		c.Drop()
	} else {
		c.Call.Fail(asException(err))
	}
}

// failWrite refuses a write for its arguments. As in Hadoop the role comes first: only the active's refusal is final.
func (c *call) failWrite(err error) { c.node.ReadActive(c, func(*namespace.View) { c.Fail(err) }) }

func (c *call) finish(response proto.Message, err error) {
	if err != nil {
		c.Fail(err)
	} else {
		c.Reply(response)
	}
}

func checkUserName(user string) error {
	if len(user) > namespace.MaxNameLength {
		return ipc.Errorf(wire.AccessControlException, "a user's name may have at most %d bytes", namespace.MaxNameLength)
	}
	return nil
}

func (s *service) identify(rpc *ipc.Call) (*call, error) {
	user := users.ShortName(rpc.User)
	if err := checkUserName(rpc.User); err != nil {
		return nil, err
	}
	if rpc.RealUser != "" {
		if err := s.users.Authorize(users.ShortName(rpc.RealUser), user, rpc.Address); err != nil {
			return nil, ipc.Errorf(wire.AuthorizationException, "%v", err)
		}
	}
	context := rpc.CallerContext()
	who := &namespace.Caller{
		User: user, Groups: s.users.Groups(user), Address: rpc.Host, Context: context[:min(len(context), maxCallerContext)],
	}
	if client, number := rpc.ID(); len(client) == len(who.Call.Client) {
		who.Call = edit.CallID{Client: [16]byte(client), Number: number}
	}
	return &call{Call: rpc, service: s, who: who}, nil
}

// A method serves one call of a protocol.
type method func(s *service, name string) ipc.Handler

// direct makes a method of a function that ends the call itself, and does not wait.
func direct[M any, Request ipc.Message[M]](serve func(*call, Request)) method {
	return func(s *service, name string) ipc.Handler {
		return ipc.Decoded(func(rpc *ipc.Call, request Request) {
			if c, err := s.identify(rpc); err != nil {
				rpc.Fail(err)
			} else {
				c.method, c.request, c.span = name, request, s.options.Tracer.Continue(rpc.Trace(), name)
				serve(c, request)
			}
		})
	}
}

// query is the shape of the calls that need only a view to answer.
type query[Request any, Response proto.Message] func(*call, *namespace.View, Request) (Response, error)

// reading makes a method of a quick read, which an observer may serve.
func reading[M any, Request ipc.Message[M], Response proto.Message](serve query[Request, Response]) method {
	return direct(func(c *call, request Request) {
		c.node.Read(c, func(view *namespace.View) { c.finish(serve(c, view, request)) })
	})
}

// walking is reading for one that may take long, and must not hold up the connection's other calls.
func walking[M any, Request ipc.Message[M], Response proto.Message](serve query[Request, Response]) method {
	return direct(func(c *call, request Request) {
		c.node.Read(c, func(view *namespace.View) {
			c.Labour(func() { c.finish(serve(c, view, request)) })
		})
	})
}

// onActive makes a method of a call that only the active serves. It may wait.
func onActive[M any, Request ipc.Message[M], Response proto.Message](serve query[Request, Response]) method {
	return direct(func(c *call, request Request) {
		c.node.ReadActive(c, func(view *namespace.View) {
			c.Go(func() { c.finish(serve(c, view, request)) })
		})
	})
}

// onAnyRole makes a method of a call that every NameNode serves. It may wait.
func onAnyRole[M any, Request ipc.Message[M], Response proto.Message](serve query[Request, Response]) method {
	return direct(func(c *call, request Request) {
		c.Go(func() { c.finish(serve(c, c.node.View(), request)) })
	})
}

// privileged keeps a call to the superuser.
func privileged[Request any, Response proto.Message](serve query[Request, Response]) query[Request, Response] {
	return func(c *call, view *namespace.View, request Request) (none Response, err error) {
		if err := view.CheckSuperuser(c.who); err != nil {
			return none, err
		}
		return serve(c, view, request)
	}
}

// decision is the part of a mutation that differs from call to call.
type decision = func(*namespace.Tree) (*edit.Edit, error)

func (c *call) mutation(refusal, path string, decide decision) namenode.Mutation {
	return namenode.Mutation{Caller: c.who, Refusal: refusal, Path: path, Decide: decide}
}

// write makes a mutation whose response is empty.
func (c *call) write(response proto.Message, refusal, path string, decide decision) {
	c.node.Write(c, c.mutation(refusal, path, decide), func(*namenode.Outcome) { c.Reply(response) })
}
