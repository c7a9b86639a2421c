//go:build !linux

package telemetry

func descriptors() (open, limit uint64) { return 0, 0 }
