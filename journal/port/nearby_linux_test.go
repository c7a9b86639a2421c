package port

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestConnectionsWithinAHostAreNotPaced(t *testing.T) {
	listener := must(Guard{}.ListenRaw(net.ListenConfig{}, "a port", "127.0.0.1:0"))
	defer listener.Close()
	dialed := must(net.Dial("tcp", listener.Addr().String()))
	defer dialed.Close()
	accepted := must(listener.Accept())
	defer accepted.Close()
	control := func(conn net.Conn) (name string) {
		if err := must(conn.(*net.TCPConn).SyscallConn()).Control(func(fd uintptr) {
			name = must(unix.GetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION))
		}); err != nil {
			t.Fatal(err)
		}
		return name
	}
	if control(dialed) == "reno" {
		t.Skip("Reno is this host's default")
	}
	if Unpace(dialed); control(dialed) != "reno" || control(accepted) != "reno" {
		t.Fatalf("the ends use %s and %s", control(dialed), control(accepted))
	}
}
