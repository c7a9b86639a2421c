package remotedisk_test

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"syscall"
	"testing"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/remotedisk"
)

// borrow returns the disk as a process sees it, and a function that ends that process.
func borrow(t *testing.T, memory *disk.Memory) (remote disk.Disk, kill func()) {
	near, far := net.Pipe()
	served := make(chan struct{})
	go func() { remotedisk.Serve(memory, near); close(served) }()
	kill = func() { _ = far.Close(); <-served }
	t.Cleanup(kill)
	return remotedisk.Open(far), kill
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAKilledProcessLeavesItsBytesAndNotItsLock(t *testing.T) {
	memory := disk.NewMemory(1)
	first, kill := borrow(t, memory)
	must(first.Lock("/"))
	must(must(disk.Create(first, "/unsynced")).WriteAt([]byte("abc"), 1))
	second, _ := borrow(t, memory)
	if _, err := second.Lock("/"); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("a second lock: %v", err)
	}
	kill()
	must(second.Lock("/"))
	if got := string(must(disk.ReadFile(second, "/unsynced"))); got != "\x00abc" {
		t.Errorf("the file holds %q", got)
	}
}

func TestSyncsReachTheDisk(t *testing.T) {
	for seed := range uint64(8) {
		memory := disk.NewMemory(seed)
		remote, _ := borrow(t, memory)
		if err := errors.Join(disk.MkdirAll(remote, "/a/b"), disk.WriteFile(remote, "/a/b/c", []byte("kept"))); err != nil {
			t.Fatal(err)
		}
		remote, _ = borrow(t, memory.Reboot())
		entries := must(remote.ReadDir("/a/b"))
		if len(entries) != 1 || entries[0].Name() != "c" || string(must(disk.ReadFile(remote, "/a/b/c"))) != "kept" {
			t.Errorf("seed %d: the power cut left %v", seed, entries)
		}
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	memory := disk.NewMemory(1)
	remote, _ := borrow(t, memory)
	if _, err := remote.Stat("/none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	memory.SetCapacity(2)
	file := must(disk.Create(remote, "/file"))
	if count, err := file.WriteAt([]byte("abc"), 0); count != 2 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a full disk took %d bytes: %v", count, err)
	}
	if count, err := file.ReadAt(make([]byte, 3), 0); count != 2 || err != io.EOF { //nolint:errorlint // Package io compares it so.
		t.Errorf("a read past the end gave %d bytes: %v", count, err)
	}
}
