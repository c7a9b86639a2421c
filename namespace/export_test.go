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

// FillRetryGeneration acts as if the newest generation had had all its records.
func (t *Tree) FillRetryGeneration() { t.v.generations[0].count = generationSize }

// Limits that tests reach.
const (
	ReclaimSlice     = reclaimSlice
	RetryGenerations = retryGenerations
)
