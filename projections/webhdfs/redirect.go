package webhdfs

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/transfer/client"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// redirectToData sends the caller to a DataNode that holds the block in question. It fails here if it can, because
// fsspec does not look at the status of a read that was redirected.
func redirectToData(c *call) error {
	offset, _ := c.Int("offset", 0, 0), c.Int("length", 0, 0)
	status, err := c.stat()
	if err != nil {
		return err
	}
	length := int64(status.GetLength())
	if c.Op != "OPEN" {
		offset = max(0, length-1)
	} else if offset >= length && length > 0 {
		return fmt.Errorf("Offset=%d out of the range [0, %d); OPEN, path=%s", offset, length, c.Path)
	}
	located, err := c.locate(offset, 1)
	if err != nil {
		return err
	}
	if len(located.GetBlocks()) == 0 {
		return c.redirect(nil, 0)
	}
	block := edit.BlockID(located.GetBlocks()[0].GetB().GetBlockId())
	holders, corrupt := c.node.Fleet.LocateAfresh(block, c.Caller.String())
	if length > 0 && (corrupt || len(holders) == 0) {
		return fmt.Errorf("%w: blk_%d of %s has no good replica", client.ErrMissingBlock, block, c.Path)
	}
	return c.redirect(holders, 0)
}

func redirectCreate(c *call) error {
	size, _, _ := c.Int("blocksize", c.node.BlockSize, 1), c.Replication(), c.Bool("overwrite", false)
	c.Permission(0)
	// A standby says so here, where the caller can still turn to another NameNode.
	if err := c.invoke("getFileInfo", wire.GetFileInfoRequest_builder{Src: &c.Path}.Build(), new(wire.GetFileInfoResponse)); err != nil {
		return err
	}
	return c.redirect(nil, size)
}

// redirect picks the first of the preferred DataNodes, else one with room for a block of that size, else any live one.
func (c *call) redirect(preferred []*fleet.Node, size int64) error {
	excluded := strings.Split(c.Text("excludedatanodes"), ",")
	usable := func(n *fleet.Node) bool {
		// Java's client excludes a DataNode by the address that it was redirected to.
		names := []string{n.IP, n.Hostname, n.Name(), fmt.Sprint(n.Hostname, ":", n.TransferPort), c.webAddress(n)}
		return !n.Dead && !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(excluded, name) })
	}
	if !slices.ContainsFunc(preferred, usable) {
		preferred = c.node.Fleet.Choose(fleet.Placement{Count: len(excluded) + 1, Size: size, Writer: c.Caller.String()})
	}
	if !slices.ContainsFunc(preferred, usable) {
		preferred = c.node.Fleet.Nodes()
	}
	chosen := slices.IndexFunc(preferred, usable)
	if chosen < 0 {
		return fmt.Errorf("no live DataNode can serve %s; excluded are %q", c.Path, c.Text("excludedatanodes"))
	}
	return c.sendTo(preferred[chosen])
}

// webAddress is where a DataNode speaks the scheme that the caller used.
func (c *call) webAddress(n *fleet.Node) string {
	number := n.HTTPPort
	if c.TLS != nil {
		number = n.HTTPSPort
	}
	return net.JoinHostPort(n.Hostname, strconv.Itoa(int(number)))
}

func (c *call) sendTo(node *fleet.Node) error {
	query := maps.Clone(c.Query)
	for _, spent := range []string{"op", "doas", "noredirect", "excludedatanodes"} {
		delete(query, spent)
	}
	query.Set("user.name", c.User)
	location := url.URL{
		Scheme: port.Scheme(c.Request.Request), Host: c.webAddress(node), Path: rest.Prefix + c.Path,
		RawQuery: "op=" + c.Op + "&" + query.Encode(), // fsspec swaps the word CREATE for APPEND.
	}
	if c.Bool("noredirect", false) || c.Err() != nil {
		return c.reply("Location", location.String(), c.Err())
	}
	c.w.Header().Set("Location", location.String())
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.WriteHeader(http.StatusTemporaryRedirect)
	return nil
}
