// Package bench measures TuskFS on real processes. The journal's benchmark needs etcd on PATH.
//
//	go test -run '^$' -bench . -benchtime 3s ./tools/bench
package bench
