package namespace

// Rows counts the inodes, and the rows of every table but those of retry records.
func (v *View) Rows() (n int) {
	for range v.inodes.All() {
		n++
	}
	for table := range retryTable {
		for range v.tables[table].From(nil) {
			n++
		}
	}
	return n
}

// ReclaimSlice and MaxRetryRecords are limits that tests reach.
const (
	ReclaimSlice    = reclaimSlice
	MaxRetryRecords = retryGenerations * generationSize
)
