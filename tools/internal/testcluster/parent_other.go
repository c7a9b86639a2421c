//go:build !linux

package testcluster

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
