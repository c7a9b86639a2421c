// Package compat judges TuskFS by programs that others wrote: Hadoop's stock client, shell and contract tests, and rclone.
// Its tests need Java 17, Maven, Python 3, rclone and strace, and install the rest into the user's cache folder:
//
//	go test -tags compat -timeout 30m ./tools/compat
//
// Add -full -failovers 20 for the sizes that take too long for CI.
package compat
