//go:build !unix

package offline

import "os"

func mapFile(file *os.File, size int64) (data []byte, release func() error, err error) {
	data = make([]byte, size)
	_, err = file.ReadAt(data, 0)
	return data, func() error { return nil }, err
}
