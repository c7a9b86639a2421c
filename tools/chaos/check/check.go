// Package check judges a round of the fault campaign: first its history, and then the healed cluster.
package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/chaos/history"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	// keptRounds is how many rounds' files stay, to meet the faults of the next.
	keptRounds = 2
	pollPeriod = 200 * time.Millisecond
)

// Cluster is what the checks need of one.
type Cluster interface {
	Config() *config.Config
	Secret() []byte
	Names(kinds ...layout.Kind) []string
	Endpoints(name string) config.Endpoints
	Disk(name string) *disk.Memory
	DataDir(name string) string
	Inspect(ctx context.Context, name string) (cluster.Inspection, error)
}

// Checker judges the rounds of one cluster, in order.
type Checker struct {
	cluster Cluster
	client  *client.Client // For the length of one call of Healed.

	coverage coverage
	rounds   int
	folders  []string           // Of the rounds that are kept, oldest first.
	ledgers  map[string]*ledger // Of their files.
	usual    map[layout.Kind]census
	feeds    map[string]*consumer
}

// New takes note of what the daemons run while they are well and idle.
func New(ctx context.Context, c Cluster) (*Checker, error) {
	checker := &Checker{cluster: c, ledgers: map[string]*ledger{}, usual: map[layout.Kind]census{}, feeds: map[string]*consumer{}}
	return checker, checker.learnGoroutines(ctx)
}

// History checks what the clients saw. It needs no cluster, so it can judge a round that broke one.
func (c *Checker) History(h *history.History) error {
	ledgers, err := checkBytes(h)
	maps.Copy(c.ledgers, ledgers)
	c.coverage.add(h)
	c.rounds++
	c.folders = append(c.folders, h.Folder)
	return errors.Join(checkNames(h), err)
}

// Healed waits until the cluster has settled by itself and holds what the histories say, or ctx ends. No client may
// be at work.
func (c *Checker) Healed(ctx context.Context) (err error) {
	if c.client, err = layout.NewClient(c.cluster.Config()); err != nil {
		return err
	}
	defer c.client.Close()
	for _, check := range []func(context.Context) error{
		c.checkLeases, c.checkFiles, c.checkBlockCounts, c.dropOldRound, c.checkFeeds, c.checkOrphans, c.checkDigests, c.checkGoroutines,
	} {
		if err := eventually(ctx, check); err != nil {
			return err
		}
	}
	return nil
}

// A violation is a finding that no waiting can mend.
type violation struct{ error }

func (v violation) Unwrap() error { return v.error }

func violated(format string, args ...any) error { return violation{fmt.Errorf(format, args...)} }

func eventually(ctx context.Context, check func(context.Context) error) error {
	var finding error
	for {
		err := check(ctx)
		if _, final := errors.AsType[violation](err); err == nil || final {
			return err
		}
		if deadline, ends := ctx.Deadline(); finding == nil || !ends || time.Until(deadline) > pollPeriod {
			finding = err // The last attempt may only say that time is up.
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the healed cluster does not settle: %w", finding)
		case <-time.After(pollPeriod):
		}
	}
}

func (c *Checker) dropOldRound(ctx context.Context) error {
	if len(c.folders) <= keptRounds {
		return nil
	}
	oldest := c.folders[0]
	if err := c.client.RemoveAll(ctx, oldest); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c.folders = c.folders[1:]
	maps.DeleteFunc(c.ledgers, func(path string, _ *ledger) bool { return strings.HasPrefix(path, oldest+"/") })
	return nil
}

func (c *Checker) checkLeases(ctx context.Context) error {
	for open, err := range c.client.OpenFiles(ctx, "/", false) {
		if err != nil {
			return err
		}
		return fmt.Errorf("%s is still open, for %s", open.Path, open.ClientName)
	}
	return nil
}
