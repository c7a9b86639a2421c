package acceptance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

// briefLease shortens the pause that follows each crash, which is most of these tests' time.
var briefLease = map[string]string{"tuskfs.journal.lease": "500ms"}

// P8: files are open at every crash.
func TestUpKeepsWhatItAcknowledgedThroughKills(t *testing.T) {
	t.Parallel()
	var flags []string
	for _, settings := range []map[string]string{ledgerSettings, briefLease} {
		for key, value := range settings {
			flags = append(flags, "-D", key+"="+value)
		}
	}
	dir := t.TempDir()
	var acknowledged ledger
	for round := range 20 {
		up := testcluster.StartUp(t, dir, flags...)
		acknowledged.verify(t, up.Client())
		acknowledged.crashDuring(t, up.Client(), round, up.Kill)
	}
	acknowledged.verify(t, testcluster.StartUp(t, dir, flags...).Client())
}

// P9: unlike a kill, this loses what was written but not synced, and names too.
func TestClusterKeepsWhatItAcknowledgedThroughPowerLoss(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			losePowerRepeatedly(t, seed)
		})
	}
}

func losePowerRepeatedly(t *testing.T, seed uint64) {
	const rounds = 3
	settings := maps.Clone(ledgerSettings)
	maps.Copy(settings, briefLease)
	cluster := minicluster.New(t, minicluster.Options{MemoryDisks: true, Seed: seed, Settings: settings})
	var acknowledged ledger
	for round := range rounds {
		writer, err := cluster.NewClient()
		if err != nil {
			t.Fatal(err)
		}
		acknowledged.crashDuring(t, writer, int(seed)*rounds+round, func() { cluster.LosePower(cluster.Names()...) })
		writer.Close()
		ctx, cancel := context.WithTimeout(t.Context(), testcluster.Patience)
		if err := errors.Join(cluster.Restart(ctx, cluster.Names()...), cluster.WaitReady(ctx)); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		cancel()
		acknowledged.verify(t, cluster.Client())
	}
}

// J2: the next member is killed as soon as the last one listens again, so each must be back in the quorum by itself.
func TestWritesGoOnWhileEachJournalNodeIsKilledInTurn(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{Settings: ledgerSettings})
	c := cluster.Client()
	var acknowledged ledger
	for round, name := range []string{"jn1", "jn2", "jn3", "jn1"} {
		acknowledged.crashDuring(t, c, round, func() {
			cluster.Kill(name)
			for i := range 5 {
				if err := acknowledged.closedFile(t.Context(), c, fmt.Sprintf("/%d/without-%d", round, i)); err != nil {
					t.Fatalf("without %s: %v", name, err)
				}
			}
			cluster.Restart(name)
		})
	}
	cluster.Restart("nn1")
	cluster.WaitReady()
	acknowledged.verify(t, cluster.Client())
}
