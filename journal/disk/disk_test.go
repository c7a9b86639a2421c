package disk_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tuskfs/tuskfs/journal/disk"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
}

func onBoth(t *testing.T, test func(t *testing.T, d disk.Disk, dir string)) {
	for name, d := range map[string]disk.Disk{"os": disk.OS{}, "memory": disk.NewMemory(1)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			check(t, disk.MkdirAll(d, dir))
			test(t, d, dir)
		})
	}
}

func TestBothDisksBehaveAlike(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, dir string) {
		name, other := filepath.Join(dir, "z"), filepath.Join(dir, "y")
		_, err := disk.Open(d, name)
		wantError(t, err, fs.ErrNotExist)
		f, err := disk.Create(d, name)
		check(t, err)
		_, err = f.WriteAt([]byte("abcdef"), 2)
		check(t, errors.Join(err, f.Truncate(5), f.Truncate(6), f.Datasync()))
		n, err := f.ReadAt(make([]byte, 10), 1)
		if n != 5 || !errors.Is(err, io.EOF) {
			t.Fatalf("a read past the end: %d, %v", n, err)
		}
		check(t, f.Close())
		_, err = d.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
		wantError(t, err, fs.ErrExist)
		wantError(t, disk.MkdirAll(d, name), fs.ErrExist)

		check(t, errors.Join(disk.WriteFile(d, other, []byte("old")), d.Rename(name, other), d.Mkdir(name)))
		if got, err := disk.ReadFile(d, other); string(got) != "\x00\x00abc\x00" {
			t.Fatalf("read %q, %v", got, err)
		}
		if entries, err := d.ReadDir(dir); len(entries) != 2 || entries[0].Name() != "y" || !entries[1].IsDir() {
			t.Fatalf("listed %v, %v", entries, err)
		}
		if space, err := d.Space(dir); err != nil || space.Free <= 0 || space.Free > space.Total {
			t.Fatalf("space %+v, %v", space, err)
		}
		if d.Remove(dir) == nil {
			t.Fatal("removed a folder that is not empty")
		}
		check(t, disk.RemoveAll(d, dir))
		_, err = d.Stat(dir)
		wantError(t, err, fs.ErrNotExist)
	})
}

func TestAFolderHasOneLock(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, dir string) {
		for range 2 {
			lock, err := d.Lock(dir)
			check(t, err)
			_, err = d.Lock(dir)
			wantError(t, err, disk.ErrLocked)
			check(t, lock.Close())
		}
	})
}

func TestSendWritesExactlyTheRange(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, dir string) {
		name, data := filepath.Join(dir, "f"), bytes.Repeat([]byte("0123456789"), 1<<20) // More than a socket holds.
		check(t, disk.WriteFile(d, name, data))
		f, err := disk.Open(d, name)
		check(t, err)
		defer f.Close()
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		sender, err := net.Dial("tcp", listener.Addr().String())
		check(t, err)
		receiver, err := listener.Accept()
		check(t, err)
		defer receiver.Close()
		received := make(chan []byte)
		go func() {
			got, _ := io.ReadAll(receiver)
			received <- got
		}()
		size := int64(len(data))
		check(t, disk.Send(sender, data, f, 3, size-5))
		wantError(t, disk.Send(sender, nil, f, size-2, 3), io.ErrUnexpectedEOF)
		check(t, sender.Close())
		if got := <-received; !bytes.Equal(got, append(data, data[3:]...)) {
			t.Fatalf("received %d bytes, want a head of %d and the last %d", len(got), size, size-3)
		}
	})
}

func TestPowerLossKeepsTheSyncedAndTearsTheRest(t *testing.T) {
	old, fresh := bytes.Repeat([]byte("o"), 1500), bytes.Repeat([]byte("n"), 1500)
	seen := map[string]bool{}
	for seed := range uint64(200) {
		d := disk.NewMemory(seed)
		check(t, disk.WriteFile(d, "/synced", old))
		f, err := d.OpenFile("/synced", os.O_RDWR)
		check(t, err)
		_, err = f.WriteAt(fresh, 700)
		check(t, errors.Join(err, d.Mkdir("/unsynced")))

		after := d.Reboot()
		wantError(t, f.Sync(), disk.ErrPowerLost)
		got, err := disk.ReadFile(after, "/synced")
		if err != nil || len(got) < len(old) || !bytes.Equal(got[:700], old[:700]) || len(bytes.Trim(got[:len(old)], "on")) > 0 {
			t.Fatalf("seed %d: synced bytes changed: %q, %v", seed, got, err)
		}
		_, err = after.Stat("/unsynced")
		for outcome, happened := range map[string]bool{
			"name lost": err != nil, "name kept": err == nil, "write lost": bytes.Equal(got, old),
			"write kept": bytes.Equal(got[700:], fresh), "out of order": bytes.Contains(got[700:], []byte("on")),
		} {
			seen[outcome] = seen[outcome] || happened
		}
	}
	for outcome, happened := range seen {
		if !happened {
			t.Errorf("never happened: %s", outcome)
		}
	}
}

func TestReplaceIsAtomicAtEveryStep(t *testing.T) {
	for seed := range uint64(20) {
		for cut, err := 0, disk.ErrPowerLost; err != nil; cut++ {
			d := disk.NewMemory(seed)
			check(t, errors.Join(disk.MkdirAll(d, "/a/b"), disk.WriteFile(d, "/a/b/f", []byte("old"))))
			err = disk.WriteFile(d.LosePowerAt(d.Steps()+cut), "/a/b/f", []byte("newer"))
			if got, _ := disk.ReadFile(d.Reboot(), "/a/b/f"); string(got) != "newer" && (err == nil || string(got) != "old") {
				t.Fatalf("seed %d, cut %d: %q after %v", seed, cut, got, err)
			}
		}
	}
}

func TestAMovedFileHasOneNameAfterPowerLoss(t *testing.T) {
	for seed := range uint64(50) {
		d := disk.NewMemory(seed)
		check(t, errors.Join(disk.MkdirAll(d, "/from"), disk.MkdirAll(d, "/to"), d.Mkdir("/from/x"), d.Rename("/from/x", "/to/x"), d.SyncDir("/to")))
		d = d.Reboot()
		_, err := d.Stat("/to/x")
		check(t, err)
		_, err = d.Stat("/from/x")
		wantError(t, err, fs.ErrNotExist)
	}
}

func TestAFullDiskTakesWritesAgainAfterARemoval(t *testing.T) {
	d := disk.NewMemory(1)
	d.SetCapacity(100)
	check(t, disk.WriteFile(d, "/a", make([]byte, 60)))
	wantError(t, disk.WriteFile(d, "/b", make([]byte, 60)), syscall.ENOSPC)
	check(t, errors.Join(d.Remove("/a"), disk.WriteFile(d, "/b", make([]byte, 100))))
}
