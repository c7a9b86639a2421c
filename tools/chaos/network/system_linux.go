package network

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	tunDevice = "/dev/net/tun"
	portName  = "chaos0"
)

func isolation() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
}

func leaveNamespace() error { return os.NewSyscallError("unshare", unix.Unshare(unix.CLONE_NEWNET)) }

// openPort gives this thread's namespace a loopback, and a device whose packets are read from and written to the file.
func openPort(address netip.Addr) (*os.File, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	tun, err := unix.Open(tunDevice, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: tunDevice, Err: err}
	}
	set := func(fd int, device string, request uint, fill func(*unix.Ifreq)) error {
		argument, err := unix.NewIfreq(device)
		if err != nil {
			return err
		}
		fill(argument)
		return os.NewSyscallError("ioctl", unix.IoctlIfreq(fd, request, argument))
	}
	up := func(r *unix.Ifreq) { r.SetUint16(unix.IFF_UP) }
	ip := func(octets []byte) func(*unix.Ifreq) {
		return func(r *unix.Ifreq) { _ = r.SetInet4Addr(octets) } // It only wants four of them.
	}
	if err := errors.Join(
		set(tun, portName, unix.TUNSETIFF, func(r *unix.Ifreq) { r.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI) }),
		set(socket, portName, unix.SIOCSIFADDR, ip(address.AsSlice())),
		set(socket, portName, unix.SIOCSIFNETMASK, ip(net.CIDRMask(Subnet.Bits(), address.BitLen()))),
		set(socket, portName, unix.SIOCSIFMTU, func(r *unix.Ifreq) { r.SetUint32(mtu) }),
		set(socket, portName, unix.SIOCSIFFLAGS, up),
		set(socket, "lo", unix.SIOCSIFFLAGS, up),
	); err != nil {
		return nil, errors.Join(err, unix.Close(tun))
	}
	return os.NewFile(uintptr(tun), tunDevice), nil
}
