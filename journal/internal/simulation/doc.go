// Package simulation has only tests. They run the product's writer, tailer and
// member on a fake clock, network and disks, under seeded faults. A run has one
// goroutine, so the tests are left out under the race detector.
//
//	go test ./journal/internal/simulation -run Seeds -v -seeds 10000
//	go test ./journal/internal/simulation -run Seeds -v -seed 1234   # Replays one, with its trace.
package simulation
