//go:build !linux

package port

import "net"

// Unpace does nothing: only Linux paces packets by default.
func Unpace(net.Conn) {}
