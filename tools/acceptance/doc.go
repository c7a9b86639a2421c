// Package acceptance holds the tests that run whole clusters and the real binary, with Go alone.
package acceptance
