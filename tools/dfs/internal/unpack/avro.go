package unpack

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/linkedin/goavro/v2"
)

// printAvro prints each record of a container file on a line, in Avro's JSON encoding with fields in order of name.
func printAvro(out io.Writer, in io.Reader) error {
	records, err := goavro.NewOCFReader(in)
	if err != nil {
		return err
	}
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	for records.Scan() {
		record, err := records.Read()
		if err != nil {
			return err
		}
		// The library's order of fields differs from run to run.
		unordered, err := records.Codec().TextualFromNative(nil, record)
		if err != nil {
			return err
		}
		decoder := json.NewDecoder(bytes.NewReader(unordered))
		decoder.UseNumber()
		var value any
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := lines.Encode(value); err != nil {
			return err
		}
	}
	return records.Err()
}
