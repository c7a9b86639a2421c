package dfs

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/client"
)

var valueEncodings = map[string]func([]byte) string{
	"text":   func(value []byte) string { return `"` + string(value) + `"` },
	"hex":    func(value []byte) string { return "0x" + hex.EncodeToString(value) },
	"base64": func(value []byte) string { return "0s" + base64.StdEncoding.EncodeToString(value) },
}

func decodeValue(text string) ([]byte, error) {
	if len(text) >= 2 {
		switch prefix := strings.ToLower(text[:2]); {
		case text[0] == '"' && text[len(text)-1] == '"':
			return []byte(text[1 : len(text)-1]), nil
		case prefix == "0x":
			return hex.DecodeString(text[2:])
		case prefix == "0s":
			return base64.RawStdEncoding.DecodeString(strings.TrimRight(text[2:], "="))
		}
	}
	return []byte(text), nil
}

func (s *shell) getfattr(ctx context.Context, f flags, args []string) error {
	encode := valueEncodings[strings.ToLower(cmp.Or(f["e"], "text"))]
	if encode == nil {
		return misuse("Invalid/unsupported encoding option specified: %s", f["e"])
	}
	var names []string
	if !f.has("d") {
		if !f.has("n") {
			return misuse("Must specify '-n name' or '-d' option.")
		}
		names = []string{f["n"]}
	}
	s.walk(ctx, args, f.has("R"), onCluster(func(c *cluster, it item) error {
		s.printf("# file: %s\n", it.shown)
		attributes, err := c.XAttrs(ctx, it.path, names...)
		for _, attribute := range attributes {
			if len(attribute.Value) == 0 {
				s.printf("%s\n", attribute.Name)
			} else {
				s.printf("%s=%s\n", attribute.Name, encode(attribute.Value))
			}
		}
		return err
	}))
	return nil
}

func (s *shell) setfattr(ctx context.Context, f flags, args []string) (err error) {
	if f.has("n") == f.has("x") {
		return misuse("Must specify either '-n name' or '-x name' option.")
	}
	attribute := client.XAttr{Name: f["n"]}
	if f.has("v") {
		if attribute.Value, err = decodeValue(f["v"]); err != nil {
			return fmt.Errorf("the value %s: %w", f["v"], err)
		}
	}
	s.each(ctx, args, onCluster(func(c *cluster, it item) error {
		if f.has("x") {
			return c.RemoveXAttr(ctx, it.path, f["x"])
		}
		return c.SetXAttr(ctx, it.path, attribute, client.XAttrCreate|client.XAttrReplace)
	}))
	return nil
}
