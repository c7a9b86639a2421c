package edit

import (
	"encoding/hex"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/tools/fuzzing"
)

// fill gives every field a value that is not zero, so that a field which the codec forgets is noticed.
func fill(v reflect.Value, next *int64) {
	*next++
	switch v.Kind() { //nolint:exhaustive // Edits have no other kinds of field.
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), next)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), next)
		}
	case reflect.Interface:
		fill(v.Elem().Elem(), next)
	case reflect.String:
		v.SetString("größe/" + string(rune('a'+*next%26)))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int32, reflect.Int64:
		v.SetInt(-*next * 1000)
	case reflect.Uint8:
		v.SetUint(uint64(*next%3 + 1))
	default:
		v.SetUint(uint64(*next * 100))
	}
}

func samples() (edits []*Edit) {
	for _, kind := range kinds[1:] {
		e := &Edit{Op: kind.blank()}
		fill(reflect.ValueOf(e).Elem(), new(int64))
		edits = append(edits, e)
	}
	return edits
}

// The file holds one edit of each kind, as version 1 stores it. Later releases must read it still.
func TestEveryFieldIsStoredAsInVersion1(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.hex")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Fields(string(stored))
	for i, e := range samples() {
		record := e.Encode(nil)
		if i >= len(lines) || hex.EncodeToString(record) != lines[i] {
			t.Errorf("%v is now stored as %x", e.Op.Kind(), record)
		}
		decoded, err := Decode(record)
		if diff := cmp.Diff(e, decoded); diff != "" {
			t.Errorf("%v: %v\n%s", e.Op.Kind(), err, diff)
		}
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	refused := func(record []byte, want error) {
		t.Helper()
		if _, err := Decode(record); !errors.Is(err, want) {
			t.Fatalf("%x gave %v", record, err)
		}
	}
	for _, e := range samples() {
		record := e.Encode(nil)
		for cut := range record {
			refused(record[:cut], ErrMalformed)
		}
		refused(append(record, 0), ErrMalformed)
		refused(append([]byte{record[0], version + 1}, record[2:]...), ErrUnknown)
	}
	refused([]byte{byte(len(kinds)), version}, ErrUnknown)
	concat := (&Edit{Op: &Concat{}}).Encode(nil)
	refused(append(concat[:len(concat)-1], 0xdd, 0x7f, 0xff, 0xff, 0xff), ErrMalformed) // Two billion sources.
	refused((&Edit{Op: &RemoveXAttr{Space: XAttrRaw + 1}}).Encode(nil), ErrMalformed)
}

func FuzzDecode(f *testing.F) {
	for _, e := range samples() {
		f.Add(e.Encode(nil))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		defer fuzzing.Frugal(t, fuzzing.Small, len(record))()
		e, err := Decode(record)
		if err != nil {
			return
		}
		if again, err := Decode(e.Encode(nil)); !reflect.DeepEqual(e, again) {
			t.Fatalf("%+v came back as %+v, %v", e, again, err)
		}
	})
}
