package client_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// C1: a read right after the close works, at every size around a chunk, a packet and a block.
func TestSizes(t *testing.T) {
	ctx, c, dir := connect(t)
	for _, size := range []int{0, 1, 511, 512, 513, 64512, 64513, blockSize - 1, blockSize, blockSize + 1, 3*blockSize + 77} {
		name, data := fmt.Sprint(dir, "/", size), randomBytes(2, size)
		check(t, c.WriteFile(ctx, name, data))
		wantContent(t, c, name, data)
		blocks := must(c.Blocks(ctx, name, 0, int64(size)))(t)
		wantEqual(t, len(blocks), (size+blockSize-1)/blockSize)
	}
}

func TestChecksumSchemesAndWindows(t *testing.T) {
	for name, adjust := range map[string]func(*client.Options){
		"CRC32":        func(o *client.Options) { o.Checksum = client.CRC32 },
		"none":         func(o *client.Options) { o.Checksum = client.NoChecksum },
		"large chunks": func(o *client.Options) { o.BytesPerChecksum = blockSize },
		"one by one":   func(o *client.Options) { o.PacketSize, o.Window = 2000, 1 },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, c, dir := connect(t, adjust)
			data := randomBytes(3, blockSize+1000)
			w := must(c.Create(ctx, dir+"/file", client.CreateOptions{}))(t)
			wantEqual(t, must(w.ReadFrom(bytes.NewReader(data)))(t), int64(len(data)))
			check(t, w.Close())
			wantContent(t, c, dir+"/file", data)
		})
	}
}

// P4: clients take turns to append odd sizes, with flushes between, and a reader sees each flush.
func TestRandomAppendsAndFlushes(t *testing.T) {
	const smallBlock = 8 << 10
	ctx, c, dir := connect(t, func(o *client.Options) { o.BlockSize, o.PacketSize = smallBlock, 2100 })
	clients := []*client.Client{c, newClient(t, shared)}
	name, random := dir+"/file", rand.New(rand.NewPCG(4, 5))
	check(t, c.WriteFile(ctx, name, nil))
	var content []byte
	for turn := range 24 {
		w := must(clients[turn%2].Append(ctx, name, client.AppendOptions{NewBlock: turn%7 == 6}))(t)
		for range random.IntN(5) {
			sizes := []int{0, 1, random.IntN(512), 512 - len(content)%512, random.IntN(smallBlock), smallBlock - len(content)%smallBlock}
			data := randomBytes(byte(random.Uint32()), sizes[random.IntN(len(sizes))])
			must(w.Write(data))(t)
			content = append(content, data...)
			if step := random.IntN(3); step < 2 {
				check(t, []func() error{w.Flush, w.Sync}[step]())
				wantContent(t, c, name, content)
			}
		}
		check(t, w.Close())
		wantContent(t, c, name, content)
	}
}

func TestReaderContracts(t *testing.T) {
	ctx, c, dir := connect(t, func(o *client.Options) { o.BlockSize = 1024 })
	data := randomBytes(6, 1100)
	check(t, c.WriteFile(ctx, dir+"/file", data))
	r := must(c.Open(ctx, dir+"/file"))(t)
	check(t, iotest.TestReader(r, data))
	wantError(t, errorOf(r.Seek(-1, io.SeekStart)), fs.ErrInvalid)
	wantError(t, errorOf(r.ReadAt(make([]byte, 1), 1<<62)), io.EOF)
	check(t, r.Close())
	wantError(t, errorOf(r.Read(make([]byte, 1))), fs.ErrClosed)
}

func TestConcurrentReadAt(t *testing.T) {
	ctx, c, dir := connect(t)
	data := randomBytes(7, 3*blockSize)
	check(t, c.WriteFile(ctx, dir+"/file", data))
	r := must(c.Open(ctx, dir+"/file"))(t)
	defer r.Close()
	var readers errgroup.Group
	random := rand.New(rand.NewPCG(8, 9))
	for range 32 {
		offset := random.IntN(len(data))
		got := make([]byte, random.IntN(len(data)-offset))
		readers.Go(func() error {
			if _, err := r.ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, data[offset:offset+len(got)]) {
				return errors.Join(fmt.Errorf("%d bytes at %d are wrong", len(got), offset), err)
			}
			return nil
		})
	}
	check(t, readers.Wait())
}

// P11: recover, truncate inside a block, wait and append, as Flink does to resume a file.
func TestRecoverTruncateAppend(t *testing.T) {
	ctx, c, dir := connect(t)
	name, data := dir+"/file", randomBytes(10, blockSize+5000)
	old := must(newClient(t, shared).Create(ctx, name, client.CreateOptions{}))(t)
	must(old.Write(data))(t)
	check(t, old.Sync())
	wantError(t, errorOf(c.Append(ctx, name, client.AppendOptions{})), client.ErrBusy)
	wantError(t, errorOf(c.Checksum(ctx, name)), client.ErrBusy)

	must(c.RecoverLease(ctx, name))(t)
	check(t, c.WaitClosed(ctx, name))
	must(old.Write([]byte("too late")))(t)
	if old.Close() == nil {
		t.Fatal("the old writer closed a file that was taken from it")
	}
	wantContent(t, c, name, data)

	wantEqual(t, must(c.Truncate(ctx, name, blockSize+777))(t), false)
	check(t, c.WaitClosed(ctx, name))
	w := must(c.Append(ctx, name, client.AppendOptions{}))(t)
	must(w.Write(data))(t)
	check(t, w.Close())
	wantContent(t, c, name, append(data[:blockSize+777:blockSize+777], data...))
	wantEqual(t, must(c.Truncate(ctx, name, blockSize))(t), true)
	wantContent(t, c, name, data[:blockSize])
}

func TestWriterFollowsItsFileThroughARename(t *testing.T) {
	ctx, c, dir := connect(t)
	data := randomBytes(11, 2*blockSize)
	w := must(c.Create(ctx, dir+"/old", client.CreateOptions{}))(t)
	check(t, c.Rename(ctx, dir+"/old", dir+"/new"))
	must(w.Write(data))(t)
	check(t, w.Close())
	check(t, w.Close())
	wantError(t, errorOf(w.Write(data)), fs.ErrClosed)
	wantContent(t, c, dir+"/new", data)
}

func TestAnInterruptedWriterLeavesItsFileOpen(t *testing.T) {
	ctx, c, dir := connect(t)
	interrupted, interrupt := context.WithCancel(ctx)
	w := must(c.Create(interrupted, dir+"/file", client.CreateOptions{}))(t)
	must(w.Write([]byte("half")))(t)
	check(t, w.Flush())
	interrupt()
	wantError(t, w.Close(), context.Canceled)
	wantEqual(t, must(c.IsFileClosed(ctx, dir+"/file"))(t), false)
	wantContent(t, c, dir+"/file", []byte("half"))
}

func TestFileChecksums(t *testing.T) {
	ctx, c, dir := connect(t)
	// The digests are what Hadoop 3.5's shell prints for the same files.
	for size, want := range map[int]string{
		0:               "MD5-of-0MD5-of-0CRC32 00000000000000000000000070bc8f4b72a86921468bf8e8441dce51",
		1000:            "MD5-of-0MD5-of-512CRC32C 00000200000000000000000066bf09fc5337d6a63417d2f1c01d8b5f",
		2*blockSize + 9: "MD5-of-256MD5-of-512CRC32C 000002000000000000000100b15244afe7f336a4f18f6cfd3ad3861b",
	} {
		name, data := fmt.Sprint(dir, "/", size), randomBytes(12, size)
		check(t, c.WriteFile(ctx, name, data))
		sum := must(c.Checksum(ctx, name))(t)
		if got := fmt.Sprintf("%s %x", sum.Algorithm, sum.Bytes); got != want {
			t.Errorf("%d bytes: got %s, want %s", size, got, want)
		}
		if size > 0 {
			crc := binary.BigEndian.AppendUint32(nil, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
			wantEqual(t, must(c.CompositeChecksum(ctx, name))(t), client.FileChecksum{Algorithm: "COMPOSITE-CRC32C", Bytes: crc})
		}
	}
}
