package acceptance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// ledgerBlock is small, so that files cross blocks. Clusters need ledgerSettings to allow it.
const ledgerBlock = 64 << 10

var ledgerSettings = map[string]string{"dfs.namenode.fs-limits.min-block-size": "0"}

// ledger runs writers, records what the cluster acknowledged to them, and holds it to that after a crash.
type ledger struct {
	mu       sync.Mutex
	promises map[string]promise
	acks     [3]int // By writer.
}

// promise is what must hold of a path.
type promise struct {
	gone, folder bool
	synced       int  // A file has at least these bytes of its content.
	closed       bool // And no more.
}

// content is what the file at path holds if it is ever finished.
func content(path string) []byte {
	var seed [32]byte
	copy(seed[:], path)
	data := make([]byte, 3*ledgerBlock)
	_, _ = rand.NewChaCha8(seed).Read(data) // It cannot fail.
	return data
}

func (l *ledger) record(writer int, path string, p promise) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.promises[path] = p
	l.acks[writer]++
}

// crashDuring calls crash while the writers are busy, once each has had a seeded number of acknowledgements.
func (l *ledger) crashDuring(t *testing.T, c *client.Client, round int, crash func()) {
	t.Helper()
	if l.promises == nil {
		l.promises = map[string]promise{}
	}
	l.acks = [3]int{}
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer cancel()
	failures := make(chan error, len(l.acks))
	for writer, step := range []func(context.Context, *client.Client, string) error{l.folders, l.closedFile, l.syncedFile} {
		writers.Go(func() {
			for i := 0; ; i++ {
				if err := step(ctx, c, fmt.Sprintf("/%d/%d-%d", round, writer, i)); err != nil {
					failures <- err
					return
				}
			}
		})
	}
	enough := 1 + rand.New(rand.NewPCG(uint64(round), 0)).IntN(6)
	testcluster.Eventually(t, func() error {
		if len(failures) > 0 {
			t.Fatalf("round %d, before the crash: %v", round, <-failures)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if min(l.acks[0], l.acks[1], l.acks[2]) < enough {
			return fmt.Errorf("round %d: the writers have had %v acknowledgements", round, l.acks)
		}
		return nil
	})
	crash()
}

func (l *ledger) folders(ctx context.Context, c *client.Client, path string) error {
	if err := c.MkdirAll(ctx, path+"-draft", 0o755); err != nil {
		return err
	}
	if err := c.Rename(ctx, path+"-draft", path); err != nil {
		return err
	}
	l.record(0, path+"-draft", promise{gone: true})
	l.record(0, path, promise{folder: true})
	return nil
}

func (l *ledger) closedFile(ctx context.Context, c *client.Client, path string) error {
	return l.write(ctx, c, 1, path, 1, false)
}

func (l *ledger) syncedFile(ctx context.Context, c *client.Client, path string) error {
	return l.write(ctx, c, 2, path, 7, true)
}

func (l *ledger) write(ctx context.Context, c *client.Client, writer int, path string, pieces int, hsync bool) error {
	const piece = 23_456 // Ends mid-chunk.
	file, err := c.Create(ctx, path, client.CreateOptions{BlockSize: ledgerBlock})
	if err != nil {
		return err
	}
	defer file.Abort()
	data := content(path)
	for i := range pieces {
		if _, err := file.Write(data[i*piece:][:piece]); err != nil {
			return err
		}
		if hsync {
			if err := file.Sync(); err != nil {
				return err
			}
			l.record(writer, path, promise{synced: (i + 1) * piece})
		}
	}
	if err := file.Close(); err != nil {
		return err
	}
	l.record(writer, path, promise{synced: pieces * piece, closed: true})
	return nil
}

// verify checks every promise so far. A file left open is read as it is, and again after its lease is recovered.
func (l *ledger) verify(t *testing.T, c *client.Client) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testcluster.Patience)
	defer cancel()
	for path, p := range l.promises {
		if p.gone || p.folder {
			if status, err := c.Stat(ctx, path); p.gone != errors.Is(err, fs.ErrNotExist) || p.folder != status.IsDir {
				t.Fatalf("%s: got %+v, %v, and was promised %+v", path, status, err, p)
			}
			continue
		}
		if !p.closed {
			p.read(ctx, t, c, path)
			if _, err := c.RecoverLease(ctx, path); err != nil {
				t.Fatal(err)
			}
			if err := c.WaitClosed(ctx, path); err != nil {
				t.Fatal(err)
			}
		}
		l.promises[path] = promise{synced: p.read(ctx, t, c, path), closed: true}
	}
}

func (p promise) read(ctx context.Context, t *testing.T, c *client.Client, path string) int {
	t.Helper()
	got, err := c.ReadFile(ctx, path)
	if err != nil || len(got) < p.synced || (p.closed && len(got) != p.synced) || !bytes.HasPrefix(content(path), got) {
		t.Fatalf("%s: read %d bytes (right ones: %t), %v, and was promised %+v", path, len(got), bytes.HasPrefix(content(path), got), err, p)
	}
	return len(got)
}
