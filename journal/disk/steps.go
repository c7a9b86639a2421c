package disk

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// TempSuffix ends the name of a file that [Replace] has not finished. A crash
// can leave one behind; it is safe to remove.
const TempSuffix = ".tmp"

// Open opens a file for reading.
func Open(d Disk, name string) (File, error) { return d.OpenFile(name, os.O_RDONLY) }

// Create opens an empty file for reading and writing, truncating any old one.
func Create(d Disk, name string) (File, error) {
	return d.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
}

// ReadFile returns all of a file.
func ReadFile(d Disk, name string) ([]byte, error) {
	f, err := Open(d, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(f, 0, size), data); err != nil {
		return nil, err
	}
	return data, nil
}

// WriteFile is [Replace] for bytes that are already in memory.
func WriteFile(d Disk, name string, data []byte) error {
	return Replace(d, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Replace gives name the bytes that write produces, atomically and durably:
// after a crash the file is wholly old or wholly new. The writer is buffered.
// Two calls for one name must not overlap.
func Replace(d Disk, name string, write func(io.Writer) error) error {
	temp := name + TempSuffix
	f, err := Create(d, temp)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(f, write), f.Close()); err == nil {
		err = d.Rename(temp, name)
	}
	if err != nil {
		_ = d.Remove(temp) // Only to give the space back.
		return err
	}
	return d.SyncDir(filepath.Dir(name))
}

func fill(f File, write func(io.Writer) error) error {
	buffered := bufio.NewWriter(io.NewOffsetWriter(f, 0))
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return f.Sync()
}

// MkdirAll creates a folder and its missing parents, and syncs each new name.
func MkdirAll(d Disk, name string) error {
	name = filepath.Clean(name)
	info, err := d.Stat(name)
	parent := filepath.Dir(name)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		return &fs.PathError{Op: "mkdir", Path: name, Err: fs.ErrExist}
	case !errors.Is(err, fs.ErrNotExist) || parent == name:
		return err
	}
	if err := MkdirAll(d, parent); err != nil {
		return err
	}
	if err := d.Mkdir(name); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.SyncDir(parent)
}

// RemoveAll deletes name and all below it, without syncing. A missing name is no error.
func RemoveAll(d Disk, name string) error {
	err := d.Remove(name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	entries, listErr := d.ReadDir(name)
	if listErr != nil {
		return err
	}
	for _, entry := range entries {
		if err := RemoveAll(d, filepath.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return d.Remove(name)
}
