package checksum

import (
	"bytes"
	"errors"
	"testing"

	"pgregory.net/rapid"
)

func TestKnownCRCs(t *testing.T) {
	for kind, want := range map[Type][]byte{None: nil, CRC32: {0xcb, 0xf4, 0x39, 0x26}, CRC32C: {0xe3, 0x06, 0x92, 0x83}} {
		if got := (Scheme{kind, 512}).Append(nil, []byte("123456789")); !bytes.Equal(got, want) {
			t.Errorf("type %d: got %x, want %x", kind, got, want)
		}
	}
}

func TestVerifyNamesTheDamagedChunk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Scheme{rapid.SampledFrom([]Type{CRC32, CRC32C}).Draw(t, "type"), rapid.SampledFrom([]int{1, 7, 64, 512}).Draw(t, "chunk")}
		data := rapid.SliceOfN(rapid.Byte(), 1, 5000).Draw(t, "data")
		sums := s.Append(nil, data)
		if err := s.Verify(data, sums, 0); err != nil {
			t.Fatal(err)
		}
		if s.Verify(data, sums[:len(sums)-4], 0) == nil {
			t.Fatal("a missing checksum passed")
		}
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		data[at] ^= 1
		mismatch, ok := errors.AsType[*MismatchError](s.Verify(data, sums, 1000))
		if want := 1000 + s.ChunkStart(int64(at)); !ok || mismatch.Offset != want {
			t.Fatalf("got %v, want a mismatch at %d", mismatch, want)
		}
	})
}

func TestComposedCRCIsThatOfTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Scheme{Type: rapid.SampledFrom([]Type{CRC32, CRC32C}).Draw(t, "type")}
		parts := rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 0, 700)).Draw(t, "parts")
		composer := NewComposer(s.Type)
		for _, part := range parts {
			composer.Add(s.Extend(0, part), int64(len(part)))
		}
		if want := s.Extend(0, bytes.Join(parts, nil)); composer.Sum() != want {
			t.Fatalf("got %08x, want %08x", composer.Sum(), want)
		}
	})
}

func TestValidate(t *testing.T) {
	for s, valid := range map[Scheme]bool{Default: true, {None, 1}: true, {3, 512}: false, {CRC32, 0}: false, {CRC32, MaxChunkSize + 1}: false} {
		if err := s.Validate(); (err == nil) != valid {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	data := bytes.Repeat([]byte("0123456789abcdef"), 4096)
	sums := Default.Append(nil, data)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if err := Default.Verify(data, sums, 0); err != nil {
			b.Fatal(err)
		}
	}
}
