package port

import (
	"net"

	"golang.org/x/sys/unix"
)

// Unpace turns pacing off on a TCP connection whose ends are on one host, where no network can be congested. Under
// BBR, which many hosts default to, a timer spaces out its packets, and that costs more than copying them.
func Unpace(conn net.Conn) {
	tcp, isTCP := conn.(*net.TCPConn)
	if !isTCP || !sameHost(ipOf(tcp.RemoteAddr()), ipOf(tcp.LocalAddr())) {
		return
	}
	if socket, err := tcp.SyscallConn(); err == nil {
		// Every Linux has Reno, and lets any user choose it. A failure costs only speed.
		_ = socket.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
	}
}
