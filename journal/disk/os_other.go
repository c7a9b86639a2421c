//go:build !linux

package disk

const openFlags = 0

func (f osFile) Datasync() error { return f.Sync() }
