package checkpoint

import (
	"bufio"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/image"
)

const (
	versionName  = "VERSION"
	seenName     = "seen_txid"
	imagePrefix  = "fsimage_"
	draftPrefix  = "fsimage.ckpt_" // An image that has not been checked yet.
	digestSuffix = ".md5"

	readBufferBytes = 64 << 10
)

// A shelf is one directory of images and their bookkeeping:
//
//	VERSION          the identity
//	seen_txid        a txid that the history is known to have reached
//	fsimage_N        the namespace as of txid N
//	fsimage_N.md5    its digest, as md5sum prints it
//
// An image gets its name last, so a file of that name was once read back whole, and has its digest.
type shelf struct {
	disk disk.Disk
	dir  string
}

// A source writes an image's bytes. It may be called more than once.
type source func(io.Writer) error

// errSource marks a failure to store an image that is not the fault of the disk that was to hold it.
var errSource = errors.New("bad image")

func imageName(txid uint64) string { return fmt.Sprintf("%s%019d", imagePrefix, txid) }

func parseImageName(name string) (txid uint64, ok bool) {
	txid, err := strconv.ParseUint(strings.TrimPrefix(name, imagePrefix), 10, 63)
	return txid, err == nil && name == imageName(txid)
}

func (s shelf) path(name string) string { return filepath.Join(s.dir, name) }

// identity reads VERSION. A shelf that has none is not formatted.
func (s shelf) identity() (id Identity, formatted bool, err error) {
	text, err := disk.ReadFile(s.disk, s.path(versionName))
	if errors.Is(err, fs.ErrNotExist) {
		return id, false, nil
	} else if err != nil {
		return id, false, err
	}
	if id, err = parseVersion(text); err != nil {
		return id, false, fmt.Errorf("%s: %w: %w", s.path(versionName), errForeign, err)
	}
	return id, true, nil
}

func (s shelf) setIdentity(id Identity) error {
	return disk.WriteFile(s.disk, s.path(versionName), id.version())
}

func (s shelf) seen() (uint64, error) {
	text, err := disk.ReadFile(s.disk, s.path(seenName))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	txid, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%s holds %.40q, which is not a txid", s.path(seenName), text)
	}
	return txid, nil
}

func (s shelf) setSeen(txid uint64) error {
	return disk.WriteFile(s.disk, s.path(seenName), fmt.Appendf(nil, "%d\n", txid))
}

// names lists the shelf in order. One that does not exist is empty.
func (s shelf) names() ([]string, error) {
	entries, err := s.disk.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// images lists the txids of the images, oldest first.
func (s shelf) images() (txids []uint64, err error) {
	names, err := s.names()
	for _, name := range names {
		if txid, ok := parseImageName(name); ok {
			txids = append(txids, txid)
		}
	}
	return txids, err
}

// store writes an image, reads it back, and only then names it.
func (s shelf) store(id Identity, txid uint64, from source) error {
	name, draft := imageName(txid), s.path(fmt.Sprintf("%s%019d", draftPrefix, txid))
	hash := md5.New()
	err := disk.Replace(s.disk, draft, func(w io.Writer) error {
		target := &watchedWriter{w: w}
		err := from(io.MultiWriter(target, hash))
		if target.err != nil || err == nil {
			return target.err
		}
		return fmt.Errorf("%w: %w", errSource, err)
	})
	if err != nil {
		return err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	if err = s.check(draft, digest, id, txid, image.Verify); err != nil {
		_ = s.disk.Remove(draft) // Only to give the space back.
		return err
	}
	if err := disk.WriteFile(s.disk, s.path(name+digestSuffix), fmt.Appendf(nil, "%s *%s\n", digest, name)); err != nil {
		return err
	}
	if err := s.disk.Rename(draft, s.path(name)); err != nil {
		return err
	}
	return s.disk.SyncDir(s.dir)
}

type watchedWriter struct {
	w   io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	if n, err = w.w.Write(p); err != nil {
		w.err = err
	}
	return n, err
}

func (s shelf) digest(txid uint64) (string, error) {
	path := s.path(imageName(txid) + digestSuffix)
	text, err := disk.ReadFile(s.disk, path)
	if err != nil {
		return "", err
	}
	digest, _, _ := strings.Cut(string(text), " ")
	if sum, err := hex.DecodeString(digest); err != nil || len(sum) != md5.Size {
		return "", fmt.Errorf("%w: %s holds no MD5 digest", image.ErrCorrupt, path)
	}
	return digest, nil
}

// A decoder reads an image to its end.
type decoder func(io.Reader) (image.Header, error)

// read decodes an image, and checks its digest, identity and txid.
func (s shelf) read(id Identity, txid uint64, decode decoder) error {
	digest, err := s.digest(txid)
	if err != nil {
		return err
	}
	return s.check(s.path(imageName(txid)), digest, id, txid, decode)
}

func (s shelf) check(path, digest string, id Identity, txid uint64, decode decoder) error {
	// MD5 cannot be split between cores, so it gets a pass of its own beside the decoder's.
	summed := make(chan error, 1)
	go func() {
		summed <- readFile(s.disk, path, func(r io.Reader) error { return copyChecked(io.Discard, r, digest) })
	}()
	err := readFile(s.disk, path, func(r io.Reader) error {
		switch header, err := decode(r); {
		case err != nil:
			return err
		case identityOf(header) != id:
			return fmt.Errorf("%w: it is of %v, not of %v", errForeign, identityOf(header), id)
		case header.Txid != txid:
			return fmt.Errorf("%w: it holds txid %d", image.ErrCorrupt, header.Txid)
		}
		return nil
	})
	if sumErr := <-summed; sumErr != nil || err == nil {
		return sumErr
	}
	return fmt.Errorf("%w: %w", errSource, err) // The disk has what it was given.
}

// source copies a stored image.
func (s shelf) source(txid uint64) source {
	return func(w io.Writer) error {
		digest, err := s.digest(txid)
		if err != nil {
			return err
		}
		return readFile(s.disk, s.path(imageName(txid)), func(r io.Reader) error { return copyChecked(w, r, digest) })
	}
}

// sweep removes the images that keep rejects, and whatever an interrupted store left. No store may be running.
func (s shelf) sweep(keep func(txid uint64) bool) error {
	names, err := s.names()
	if err != nil {
		return err
	}
	var digests []string
	for _, name := range names {
		txid, isImage := parseImageName(strings.TrimSuffix(strings.TrimSuffix(name, disk.TempSuffix), digestSuffix))
		switch expired := isImage && !keep(txid); {
		case expired && name != imageName(txid):
			digests = append(digests, name)
		case expired || strings.HasPrefix(name, draftPrefix):
			if err := s.disk.Remove(s.path(name)); err != nil {
				return err
			}
		}
	}
	if len(digests) == 0 {
		return nil
	}
	err = s.disk.SyncDir(s.dir) // So that no crash brings an image back without its digest.
	for _, name := range digests {
		if err == nil {
			err = s.disk.Remove(s.path(name))
		}
	}
	return err
}

func readFile(d disk.Disk, path string, read func(io.Reader) error) error {
	file, err := disk.Open(d, path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err == nil {
		err = read(bufio.NewReaderSize(io.NewSectionReader(file, 0, size), readBufferBytes))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// copyChecked copies r, and fails unless its bytes have the given MD5 digest.
func copyChecked(w io.Writer, r io.Reader, digest string) error {
	hash := md5.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), r); err != nil {
		return err
	}
	if found := hex.EncodeToString(hash.Sum(nil)); found != digest {
		return fmt.Errorf("%w: its MD5 digest is %s, and should be %s", image.ErrCorrupt, found, digest)
	}
	return nil
}
