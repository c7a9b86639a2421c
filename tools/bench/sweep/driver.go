package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// An op is what a call does. Each driver spells its answer in the same way; most have none.
type op string

const (
	opWrite        op = "write"        // N bytes of the pattern, to a new file.
	opAppend       op = "append"       // N bytes of the pattern.
	opRead         op = "read"         // Answers a digest of the bytes.
	opStat         op = "stat"         // Answers as statAnswer does.
	opList         op = "list"         // Answers a digest of the names, each with a newline.
	opMkdir        op = "mkdir"        // With its parents.
	opRename       op = "rename"       // To Args[0].
	opDelete       op = "delete"       // With all that is below.
	opTruncate     op = "truncate"     // To N bytes.
	opTruncateWait op = "truncateWait" // And wait until the file is closed again.
	opConcat       op = "concat"       // Args are the sources.
	opModifyACL    op = "modifyACL"    // Args[0] holds the entries.
	opACL          op = "acl"          // Answers the entries of named users.
	opSetQuota     op = "setQuota"     // N names, or -1 for none.
	opQuota        op = "quota"        // Answers the quota of names, and how many are used.
	opSnapshot     op = "snapshot"     // Named Args[0].
	opDropSnapshot op = "dropSnapshot" // Named Args[0].
	opDiff         op = "diff"         // Answers how many differences there are between the snapshots in Args.
	opDu           op = "du"           // Answers the bytes.
	opFsck         op = "fsck"         // Answers as fsckAnswer does.

	// These only prepare and check, so only the Go client has them.
	opAllowSnapshots    op = "allowSnapshots"
	opDisallowSnapshots op = "disallowSnapshots"
	opWaitClosed        op = "waitClosed"
	opExists            op = "exists"
	opReadFrom          op = "readFrom" // Offset N.
)

type call struct {
	Op   op
	Path string
	Args []string `json:",omitempty"`
	N    int64    `json:",omitempty"`
	want string
}

func (c call) check(answer string) error {
	if answer != c.want {
		return fmt.Errorf("wrong answer to %s %s: got %q, want %q", c.Op, c.Path, answer, c.want)
	}
	return nil
}

// A driver is one interface to the cluster.
type driver interface {
	// run plays all scripts at once, each on a connection of its own, and checks every answer.
	// It takes whole scripts so that a driver in another process can time them there.
	run(ctx context.Context, scripts [][]call) (time.Duration, error)
	io.Closer
}

// A connection makes one call at a time.
type connection interface {
	do(ctx context.Context, c call) (answer string, err error)
	io.Closer
}

// A pool is the driver of connections that this process makes.
type pool struct {
	dial func() (connection, error)
	open []connection
}

func (p *pool) run(ctx context.Context, scripts [][]call) (time.Duration, error) {
	for len(p.open) < len(scripts) {
		c, err := p.dial()
		if err != nil {
			return 0, err
		}
		p.open = append(p.open, c)
	}
	players, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for i, script := range scripts {
		players.Go(func() error { return play(ctx, p.open[i], script...) })
	}
	err := players.Wait()
	return time.Since(began), err
}

func (p *pool) Close() (err error) {
	for _, c := range p.open {
		err = errors.Join(err, c.Close())
	}
	return err
}

func play(ctx context.Context, on connection, script ...call) error {
	for _, c := range script {
		answer, err := on.do(ctx, c)
		if err != nil {
			return fmt.Errorf("%s %s: %w", c.Op, c.Path, err)
		}
		if err := c.check(answer); err != nil {
			return err
		}
	}
	return nil
}

// pattern fills every file, over and over. Its length is prime, so that a misplaced packet or block shows.
var pattern = func() []byte {
	random := make([]byte, 1_048_573)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // It never fails.
	return random
}()

func content(size int64) io.Reader {
	var parts []io.Reader
	for ; size > 0; size -= int64(len(pattern)) {
		parts = append(parts, bytes.NewReader(pattern[:min(size, int64(len(pattern)))]))
	}
	return io.MultiReader(parts...)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A digest is the length and CRC32C of what is written to it.
type digest struct {
	size int
	crc  uint32
}

func (d *digest) Write(p []byte) (int, error) {
	d.size, d.crc = d.size+len(p), crc32.Update(d.crc, castagnoli, p)
	return len(p), nil
}

func (d *digest) addName(name string) { _, _ = d.Write([]byte(name + "\n")) }

func (d *digest) String() string { return fmt.Sprintf("%d bytes, CRC %x", d.size, d.crc) }

func digestOf(r io.Reader) (string, error) {
	var d digest
	_, err := io.Copy(&d, r)
	return d.String(), err
}

// contentAnswer is the digest of a file that was written in pieces of these sizes.
func contentAnswer(sizes ...int64) string {
	var d digest
	for _, size := range sizes {
		_, _ = io.Copy(&d, content(size)) // Neither side fails.
	}
	return d.String()
}

const folderAnswer = "directory 0"

func statAnswer(folder bool, size int64) string {
	if folder {
		return folderAnswer
	}
	return fmt.Sprint("regular file ", size)
}

var (
	namedUser  = regexp.MustCompile(`user:\w+:[rwx-]{3}`)
	fsckTotals = regexp.MustCompile(`(?s)Status: (\w+).*?Total files:\s+(\d+)`)
)

func aclAnswer(text string) string { return strings.Join(namedUser.FindAllString(text, -1), ",") }

// fsckAnswer is a report's verdict and number of files.
func fsckAnswer(report string) string {
	if found := fsckTotals.FindStringSubmatch(report); found != nil {
		return found[1] + " " + found[2]
	}
	return report
}
