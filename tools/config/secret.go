package config

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	keySecretFile = "tuskfs.secret.file"

	// minSecretLength is in bytes: a shorter secret could be guessed.
	minSecretLength = 16
)

// Secret returns the cluster's shared secret. The default file is made on first use, so daemons on one host need no set-up.
// A file that the settings name must exist: a new one would silently differ from the other hosts'.
func (c *Config) Secret() ([]byte, error) {
	r := c.read()
	secret := r.secret()
	return secret, r.err()
}

func (r *reader) secret() []byte {
	path := parsed(r, keySecretFile, "", localPath)
	if r.observe != nil {
		return nil // Listing the settings must not make a file.
	}
	secret, err := readSecret(path)
	if err != nil {
		r.reject(keySecretFile, "%v", err)
	}
	return secret
}

func readSecret(path string) ([]byte, error) {
	if path == "" {
		folder, err := os.UserConfigDir()
		if err == nil {
			path = filepath.Join(folder, "tuskfs", "secret")
			err = CreateSecret(path)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot make the default file: %w; set HOME to a folder of yours, or name a file of at least %d random bytes",
				err, minSecretLength)
		}
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	secret := bytes.TrimSpace(text)
	if len(secret) < minSecretLength {
		return nil, fmt.Errorf("%s holds %d bytes: want at least %d", path, len(secret), minSecretLength)
	}
	return secret, nil
}

// CreateSecret writes a random secret to a private file at path, unless there is one. Of several processes that race, one wins.
func CreateSecret(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces the winner's file.
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
