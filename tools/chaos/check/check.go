// Package check judges a round of the fault campaign: first its history, and then the healed cluster.
package check
