//go:build !linux

package store

// directFlag asks for nothing here, so streams go through the page cache after all.
const directFlag = 0

func hugePage() []byte { return nil }
