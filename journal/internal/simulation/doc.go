// Package simulation has only tests. They run the product's writer, tailer and
// member on a fake clock, network and disks, under seeded faults.
//
//	go test ./journal/internal/simulation -run Seeds -v -seeds 10000
//	go test ./journal/internal/simulation -run Seeds -v -seed 1234   # Replays one, with its trace.
package simulation
