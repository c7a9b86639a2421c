//go:build !linux

package network

import (
	"errors"
	"net/netip"
	"os"
	"syscall"
)

func isolation() *syscall.SysProcAttr { return nil }

func leaveNamespace() error { return errors.ErrUnsupported }

func openPort(netip.Addr) (*os.File, error) { return nil, errors.ErrUnsupported }
