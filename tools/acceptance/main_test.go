package acceptance

import (
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// succeed fails the test at the first error.
func succeed(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
