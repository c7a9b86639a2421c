package dfs

import (
	"context"
	"errors"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	// Timestamps, ownership, permissions, ACLs and extended attributes.
	preservable      = "topax"
	preservedUsually = "top" // What a bare -p keeps.
)

// preserve gives a copy the attributes of its source that the letters name. One that fails does not stop the others.
func preserve(ctx context.Context, from, to item, letters string) error {
	var failures []error
	if strings.Contains(letters, "t") {
		failures = append(failures, to.fs.chtimes(ctx, to.path, from.accessed, from.modified))
	}
	if strings.ContainsAny(letters, "pa") {
		failures = append(failures, to.fs.chmod(ctx, to.path, from.mode))
	}
	if strings.Contains(letters, "a") && from.hasACL {
		failures = append(failures, onCluster(func(c *cluster, to item) error {
			entries, err := fullACL(ctx, from)
			if err != nil {
				return err
			}
			return c.SetACL(ctx, to.path, entries)
		})(to))
	}
	if all := strings.Contains(letters, "x"); all || strings.HasPrefix(from.path, rawPrefix) {
		failures = append(failures, copyXAttrs(ctx, from, to, all))
	}
	if strings.Contains(letters, "o") {
		failures = append(failures, to.fs.chown(ctx, to.path, from.owner, from.group))
	}
	return errors.Join(failures...)
}

// copyXAttrs copies all attributes, or the raw ones alone.
func copyXAttrs(ctx context.Context, from, to item, all bool) error {
	source, err := from.cluster()
	if err != nil {
		return err
	}
	target, err := to.cluster()
	if err != nil {
		return err
	}
	attributes, err := source.XAttrs(ctx, from.path)
	for _, attribute := range attributes {
		if all || strings.HasPrefix(attribute.Name, "raw.") {
			err = errors.Join(err, target.SetXAttr(ctx, to.path, attribute, client.XAttrCreate|client.XAttrReplace))
		}
	}
	return err
}
