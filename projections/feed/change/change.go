// Package change is what a consumer of the feed needs: its messages, and the subjects to filter them by.
package change

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// Change is one message of the feed. It describes the file or folder as the change left it; a deleted one, as it was.
type Change struct {
	// Txid is the edit's, and Index counts the edit's changes from 0. Together they rise through the stream.
	Txid  uint64 `json:"txid"`
	Index uint64 `json:"index"`
	Time  int64  `json:"time,omitempty"` // Milliseconds since 1970, like Modified.
	User  string `json:"user,omitempty"`
	Op    string `json:"op"`
	Path  string `json:"path"`
	// A rename comes twice, so that the consumers of either folder get it: on the subject of Path with Side "from", and
	// then on that of Dest with Side "to".
	Dest string `json:"dest,omitempty"`
	Side string `json:"side,omitempty"`
	// Replaced says that a create or a rename deleted what had the name.
	Replaced bool `json:"replaced,omitempty"`

	Folder      bool   `json:"folder"`
	Inode       uint64 `json:"inode"`
	Owner       string `json:"owner"`
	Group       string `json:"group"`
	Mode        uint16 `json:"mode"`
	Modified    int64  `json:"modified"`
	Length      int64  `json:"length"`
	Replication uint16 `json:"replication,omitempty"`
	Open        bool   `json:"open,omitempty"`
}

// The operations that are not named after a call, and the sides of a rename.
const (
	Exists = "exists" // It was there when the stream began.
	Write  = "write"  // An open file's recorded length changed.
	From   = "from"
	To     = "to"
)

// After reports whether c is later in the stream than other. A consumer drops a message that is not after the last it applied.
func (c *Change) After(other *Change) bool {
	return c.Txid > other.Txid || c.Txid == other.Txid && c.Index > other.Index
}

// Format is how a stream's messages are encoded. Both give a map with the same keys.
type Format string

// The formats.
const (
	JSON    Format = "json"
	Msgpack Format = "msgpack"
)

// Encode gives a message's body.
func (f Format) Encode(c *Change) ([]byte, error) {
	if f == JSON {
		return json.Marshal(c)
	}
	var body bytes.Buffer
	encoder := msgpack.NewEncoder(&body)
	encoder.SetCustomStructTag("json")
	encoder.UseCompactInts(true)
	err := encoder.Encode(c)
	return body.Bytes(), err
}

// Decode reads a message's body, in either format.
func Decode(body []byte) (c Change, err error) {
	if bytes.HasPrefix(body, []byte("{")) {
		err = json.Unmarshal(body, &c)
	} else {
		decoder := msgpack.NewDecoder(bytes.NewReader(body))
		decoder.SetCustomStructTag("json")
		err = decoder.Decode(&c)
	}
	if err != nil || c.Op == "" {
		return c, fmt.Errorf("%.60q is not a message of the feed", body)
	}
	return c, nil
}
