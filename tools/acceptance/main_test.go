package acceptance

import (
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }
