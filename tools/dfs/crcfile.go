package dfs

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// Hadoop keeps a local file's checksums in a hidden file beside it, and refuses to read the file if they differ.
const (
	checksumMagic = "crc\x00"
	checksumChunk = 512
)

func checksumFile(name string) string {
	folder, base := path.Split(name)
	return folder + "." + base + ".crc"
}

// dropChecksums removes the checksums of contents that are gone.
func dropChecksums(name string) error {
	err := os.Remove(checksumFile(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil
	}
	return err
}

func writeChecksums(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	sums := binary.BigEndian.AppendUint32([]byte(checksumMagic), checksumChunk)
	contents, chunk := bufio.NewReaderSize(file, pumpBytes), make([]byte, checksumChunk)
	for {
		n, err := io.ReadFull(contents, chunk)
		if errors.Is(err, io.EOF) {
			return os.WriteFile(checksumFile(name), sums, 0o666)
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		sums = binary.BigEndian.AppendUint32(sums, crc32.ChecksumIEEE(chunk[:n]))
	}
}
