//go:build !unix

package dfs

import (
	"errors"
	"io/fs"
)

func ownerNames(fs.FileInfo) (owner, group string) { return "", "" }

func changeOwner(name, _, _ string) error {
	return &fs.PathError{Op: "chown", Path: name, Err: errors.ErrUnsupported}
}
