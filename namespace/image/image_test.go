package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/fuzzing"
)

var caller = &namespace.Caller{User: "root", Time: 1_800_000_000_000}

// sample has a row in every table, and attributes of the given size.
func sample(t testing.TB, files, attributeSize int) *namespace.View {
	tree := namespace.Empty("root", "supergroup").Fork(namespace.Options{Superuser: "root"})
	c := *caller
	apply := func(e *edit.Edit, err error) (result namespace.Result) {
		if c.Call.Number++; err == nil {
			result, _, err = tree.Apply(uint64(c.Call.Number), e)
		}
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	for i := range files {
		h := namespace.Handle{Path: fmt.Sprint("/d/f", i), Holder: "client"}
		apply(tree.Create(&c, namespace.CreateRequest{
			Path: h.Path, Lease: edit.Lease{Holder: h.Holder}, Replication: 3, BlockSize: 512, Create: true, CreateParents: true,
		}))
		first := apply(tree.AddBlock(&c, h, edit.Block{}, []edit.NodeID{{1}})).Block.Block
		first.Length = 512
		apply(tree.AddBlock(&c, h, first, []edit.NodeID{{2}}))
		apply(tree.SetXAttr(&c, h.Path, edit.XAttr{Name: "a", Value: strings.Repeat("v", attributeSize)}, true, false))
	}
	apply(tree.ChangeACL(&c, "/d", namespace.ModifyACLEntries, []edit.ACLEntry{{Name: "ann", Allow: edit.Read}}))
	apply(tree.SetStoragePolicy(&c, "/d", "WARM"))
	apply(tree.Delete(&c, "/d/f0", false, namespace.Clearance{}))
	return tree.View()
}

func save(t testing.TB, header Header, view *namespace.View) []byte {
	var out bytes.Buffer
	if err := Save(&out, header, view); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestRoundTrip(t *testing.T) {
	view := sample(t, 200, 16<<10) // Several sections of one table.
	for _, compression := range []Compression{None, Zstd, Gzip} {
		want := Header{Txid: view.Txid(), ClusterID: "CID-1", PoolID: "BP-1", NamespaceID: 7, Created: 9, Compression: compression}
		saved := save(t, want, view)
		if compressed := len(saved) < 1<<20; compressed != (compression != None) {
			t.Errorf("compression %d gave %d bytes", compression, len(saved))
		}
		header, loaded, err := Load(bytes.NewReader(saved))
		if err != nil || header != want || loaded.Digest() != view.Digest() {
			t.Fatalf("compression %d: loaded %+v, %v", compression, header, err)
		}
		if !bytes.Equal(save(t, want, loaded), saved) {
			t.Errorf("compression %d: saving again gives other bytes", compression)
		}
		if header, err := Verify(bytes.NewReader(saved)); err != nil || header != want {
			t.Errorf("compression %d: verified %+v, %v", compression, header, err)
		}
	}
}

// Later releases must load this file, and find in it what the same edits build.
func TestVersion1StillLoads(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.image")
	if err != nil {
		t.Fatal(err)
	}
	_, view, err := Load(bytes.NewReader(stored))
	if err != nil || view.Digest() != sample(t, 3, 4).Digest() {
		t.Fatalf("it differs, or fails: %v", err)
	}
}

// J4: nothing partial or damaged passes for an image.
func TestAnyDamageIsNoticed(t *testing.T) {
	saved := save(t, Header{}, sample(t, 2, 4))
	refused := func(what string, damaged []byte) {
		t.Helper()
		_, _, loading := Load(bytes.NewReader(damaged))
		_, verifying := Verify(bytes.NewReader(damaged))
		for _, err := range []error{loading, verifying} {
			if !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrFormat) {
				t.Fatalf("%s: %v", what, err)
			}
		}
	}
	for at := range saved {
		refused(fmt.Sprint("cut at ", at), saved[:at])
		flipped := slices.Clone(saved)
		flipped[at] ^= 1
		refused(fmt.Sprint("flipped at ", at), flipped)
	}
	refused("a byte too many", append(slices.Clone(saved), 0))
	rest := bytes.NewReader(saved)
	in := &frameReader{r: rest}
	if _, err := in.start(); err != nil {
		t.Fatal(err)
	}
	for section := range in.sections {
		end := len(saved) - rest.Len()
		refused(fmt.Sprint("lost the frame before ", end), slices.Concat(saved[:end-len(section)-frameHead], saved[end:]))
	}
}

func TestOtherFormatsAreRefusedByName(t *testing.T) {
	for start, want := range map[string]string{
		"HDFSIMG1\x00\x00\x00\x00": "Apache HDFS",
		"TUSKFSIM\x00\x00\x00\x02": "version 2",
		"just some text":           "not a TuskFS image",
	} {
		if _, err := Verify(strings.NewReader(start)); !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", start, err)
		}
	}
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestIOErrorsAreNotCalledDamage(t *testing.T) {
	view := sample(t, 2, 4)
	saved := save(t, Header{}, view)
	for at := 0; at < len(saved); at += 13 {
		if err := Save(&fullDisk{room: at}, Header{}, view); !errors.Is(err, io.ErrShortWrite) {
			t.Fatalf("with room for %d bytes: %v", at, err)
		}
		_, _, err := Load(io.MultiReader(bytes.NewReader(saved[:at]), iotest.ErrReader(os.ErrDeadlineExceeded)))
		if !errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, ErrCorrupt) {
			t.Fatalf("failing at byte %d: %v", at, err)
		}
	}
}

// FuzzSection gets past the checksums: it puts any bytes in the place of one section.
func FuzzSection(f *testing.F) {
	view := sample(f, 3, 4)
	sections := slices.Collect(view.Sections())
	for i, section := range sections {
		f.Add(uint8(i), section)
	}
	f.Fuzz(func(t *testing.T, place uint8, replacement []byte) {
		defer fuzzing.Frugal(t, fuzzing.Large, len(replacement))()
		var saved bytes.Buffer
		out := &frameWriter{w: &saved}
		err := out.start(Header{Txid: view.Txid()})
		for i, section := range append(slices.Clip(sections), nil) {
			if i == int(place) {
				section = replacement
			}
			err = errors.Join(err, out.write(section))
		}
		if err != nil {
			t.Fatal(err)
		}
		_, loaded, err := Load(&saved)
		if err != nil {
			if !errors.Is(err, ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		if _, again, err := Load(bytes.NewReader(save(t, Header{}, loaded))); err != nil || again.Digest() != loaded.Digest() {
			t.Fatalf("what was loaded does not survive saving: %v", err)
		}
	})
}
