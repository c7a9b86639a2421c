// Package bench measures a cluster, ours or Apache's, through the Go client. It is the command `tuskfs bench`.
//
// Its Go benchmarks put the journal beside etcd, which must be on PATH, and JetStream:
//
//	go test -run '^$' -bench . -benchtime 3s ./tools/bench
package bench
