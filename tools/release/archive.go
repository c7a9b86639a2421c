package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
)

// pack returns the archive, in its system's usual format. It unpacks into one folder of its own name.
func (c *contents) pack() (file, error) {
	folder := fmt.Sprintf("tuskfs_%s_%s_%s", c.version, c.system, c.arch)
	write, extension := c.writeTar, ".tar.gz"
	if c.system == "windows" {
		write, extension = c.writeZip, ".zip"
	}
	var archive bytes.Buffer
	err := write(&archive, folder)
	return file{name: folder + extension, data: archive.Bytes()}, err
}

func (c *contents) writeTar(to io.Writer, folder string) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	for _, f := range c.files {
		header := &tar.Header{Name: path.Join(folder, f.name), Size: int64(len(f.data)), Mode: int64(f.mode()), ModTime: c.committed}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (c *contents) writeZip(to io.Writer, folder string) error {
	archive := zip.NewWriter(to)
	for _, f := range c.files {
		header := &zip.FileHeader{Name: path.Join(folder, f.name), Method: zip.Deflate, Modified: c.committed}
		header.SetMode(f.mode())
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
