package unpack

import (
	"bytes"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

var lines = strings.Repeat("one line of text, and then another line of text\n", 2)

// Hadoop 3.5's own writers made these files, and its shell prints them so.
var samples = map[string]string{
	"lines.gz": lines, "lines.deflate": lines, "lines.bz2": lines, "lines.snappy": lines,
	"none.seq":   strings.Repeat("größe\t-5\n", 3),
	"record.seq": strings.Repeat("-70000\t1.0E10\n", 3),
	"block.seq":  strings.Repeat("(null)\t01 ff\n", 3),
	"rows.avro":  `{"id":9007199254740993,"note":{"string":"a<b"}}` + "\n" + `{"id":9007199254740993,"note":null}` + "\n",
}

func sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func wantText(t *testing.T, name string, data []byte, want string) {
	t.Helper()
	var out strings.Builder
	if err := Text(&out, bytes.NewReader(data), name); err != nil || out.String() != want {
		t.Errorf("%s: %q, %v; want %q", name, out.String(), err, want)
	}
}

func TestFilesPrintAsText(t *testing.T) {
	for name, want := range samples {
		wantText(t, name, sample(t, name), want)
	}
	wantText(t, "unnamed", sample(t, "lines.gz"), lines)
	wantText(t, "a.zst", zstd.EncodeTo(nil, []byte(lines)), lines)
	wantText(t, "a.lz4", []byte("\x00\x00\x00\x02\x00\x00\x00\x03\x20hi"), "hi")
	wantText(t, "plain", []byte("SEQUEL"), "SEQUEL")
	wantText(t, "empty.gz", nil, "")
}

func TestAFileCutShortIsAnError(t *testing.T) {
	for name := range samples {
		data := sample(t, name)
		if err := Text(io.Discard, bytes.NewReader(data[:len(data)-2]), name); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestClaimedLengthsAreBounded(t *testing.T) {
	err := Text(io.Discard, strings.NewReader("\x7f\xff\xff\xff"), "a.snappy")
	if err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnknownClassIsNamed(t *testing.T) {
	data := bytes.Replace(sample(t, "none.seq"), []byte("io.Text"), []byte("io.Mine"), 1)
	if err := Text(io.Discard, bytes.NewReader(data), "a"); err == nil || !strings.Contains(err.Error(), "io.Mine") {
		t.Errorf("got %v", err)
	}
}

func TestFloatsAreSpelledAsInJava(t *testing.T) {
	for x, want := range map[float64]string{0: "0.0", 1.5: "1.5", 1e7: "1.0E7", -2.5e-4: "-2.5E-4", 1e100: "1.0E100", math.Inf(-1): "-Infinity"} {
		if got := javaFloat(x, 64); got != want {
			t.Errorf("%g: %s, want %s", x, got, want)
		}
	}
}
