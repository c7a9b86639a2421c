package dfs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tuskfs/tuskfs/transfer/client"
)

func (s *shell) getfattr(ctx context.Context, f flags, args []string) error {
	encode := client.XAttrEncoder(cmp.Or(f["e"], "text"))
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
		if attribute.Value, err = client.ParseXAttrValue(f["v"]); err != nil {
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
