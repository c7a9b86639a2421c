package embedded

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"
)

const acceptPause = 50 * time.Millisecond

// accept hands each connection that the guard admits to the server, which cannot be given a listener.
func (s *Server) accept(secure *tls.Config) {
	for {
		outer, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		s.relays.Go(func() { s.relay(outer, secure) })
	}
}

func (s *Server) relay(outer net.Conn, secure *tls.Config) {
	defer outer.Close()
	defer context.AfterFunc(s.closing, func() { _ = outer.Close() })()
	inner, err := s.InProcessConn()
	if err != nil {
		return
	}
	defer inner.Close()
	client := outer
	if secure != nil {
		if client, err = s.upgrade(outer, inner, secure); err != nil {
			return
		}
	}
	s.relays.Go(func() {
		_, _ = io.Copy(client, inner) // Either end's failure closes both.
		_, _ = outer.Close(), inner.Close()
	})
	_, _ = io.Copy(inner, client)
}

// upgrade starts TLS as a NATS server does, after its greeting. The server itself demands none of a connection in process.
func (s *Server) upgrade(outer, inner net.Conn, secure *tls.Config) (net.Conn, error) {
	greeting, err := bufio.NewReader(inner).ReadBytes('\n') // The server says no more until it is answered.
	if err == nil {
		_, err = outer.Write(bytes.Replace(greeting, []byte("{"), []byte(`{"tls_required":true,`), 1))
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(s.closing, authPatience)
	defer cancel()
	client := tls.Server(outer, secure)
	return client, client.HandshakeContext(ctx)
}
