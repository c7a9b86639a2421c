package clientrpc

import (
	"errors"
	"math"
	"sync"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// absent tells whether a look-up failed in a way that Hadoop answers with an empty response.
func absent(err error) bool { return errors.Is(err, namespace.NotFound) }

func (c *call) statusOrNil(view *namespace.View, path string) (*wire.HdfsFileStatus, error) {
	status, err := view.Stat(c.who, path)
	switch {
	case absent(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return wireStatus(&status), nil
}

func getFileInfo(c *call, view *namespace.View, r *wire.GetFileInfoRequest) (*wire.GetFileInfoResponse, error) {
	status, err := c.statusOrNil(view, r.GetSrc())
	return wire.GetFileInfoResponse_builder{Fs: status}.Build(), err
}

func getFileLinkInfo(c *call, view *namespace.View, r *wire.GetFileLinkInfoRequest) (*wire.GetFileLinkInfoResponse, error) {
	status, err := c.statusOrNil(view, r.GetSrc())
	return wire.GetFileLinkInfoResponse_builder{Fs: status}.Build(), err
}

// withLocations is wireStatus with all of a file's blocks. Whole is false if one has no known replica.
func (c *call) withLocations(view *namespace.View, s *namespace.Status, grant token.Grant) (_ *wire.HdfsFileStatus, whole bool) {
	status := wireStatus(s)
	if s.Folder {
		return status, true
	}
	locations, whole := c.locations(view, s, 0, math.MaxInt64, grant)
	status.SetLocations(locations)
	return status, whole
}

func getLocatedFileInfo(c *call, r *wire.GetLocatedFileInfoRequest) {
	c.node.ReadLocated(c, r.GetSrc(), func(view *namespace.View, makeDo bool) bool {
		stat, grant, response := view.Stat, token.Grant{}, new(wire.GetLocatedFileInfoResponse)
		if r.GetNeedBlockToken() {
			stat, grant = view.StatReadable, c.grant(token.Read)
		}
		found, err := stat(c.who, r.GetSrc())
		if err == nil {
			status, whole := c.withLocations(view, &found, grant)
			if !whole && !makeDo {
				return false
			}
			response.SetFs(status)
		} else if absent(err) {
			err = nil
		}
		c.finish(response, err)
		return true
	})
}

// listingBuffers hold encoded entries until the reply has copied them.
var listingBuffers = sync.Pool{New: func() any { return new([]byte) }}

func getListing(c *call, r *wire.GetListingRequest) {
	c.node.ReadLocated(c, r.GetSrc(), func(view *namespace.View, makeDo bool) bool {
		buffer, _ := listingBuffers.Get().(*[]byte)
		defer listingBuffers.Put(buffer)
		var located []*wire.HdfsFileStatus
		plain, whole, entriesLeft, locationsLeft := (*buffer)[:0], true, c.options.ListLimit, c.options.ListLimit
		remaining, err := view.List(c.who, r.GetSrc(), string(r.GetStartAfter()), func(entry *namespace.Status) bool {
			if r.GetNeedLocation() {
				status, found := c.withLocations(view, entry, token.Grant{}) // Who may list a file need not be allowed to read it.
				located, whole = append(located, status), whole && found
				locationsLeft -= entry.Blocks * int(entry.Replication)
			} else {
				plain = appendListed(plain, entry)
			}
			entriesLeft--
			return entriesLeft > 0 && locationsLeft > 0
		})
		*buffer = plain
		switch {
		case !whole && !makeDo:
			return false
		case absent(err):
			c.Reply(new(wire.GetListingResponse))
		default:
			listing := wire.DirectoryListing_builder{PartialListing: located, RemainingEntries: new(uint32(remaining))}.Build()
			listing.ProtoReflect().SetUnknown(plain)
			c.finish(wire.GetListingResponse_builder{DirList: listing}.Build(), err)
		}
		return true
	})
}

// file is Stat for a path that must be a file, which the caller need not be able to read.
func (c *call) file(view *namespace.View, path string) (namespace.Status, error) {
	status, err := view.Stat(c.who, path)
	if err == nil && status.Folder {
		err = &namespace.Error{Kind: namespace.NotFound, Path: path, Message: "Path is not a file: " + path}
	}
	return status, err
}

func isFileClosed(c *call, view *namespace.View, r *wire.IsFileClosedRequest) (*wire.IsFileClosedResponse, error) {
	file, err := c.file(view, r.GetSrc())
	return wire.IsFileClosedResponse_builder{Result: new(!file.Open)}.Build(), err
}

func getPreferredBlockSize(c *call, view *namespace.View, r *wire.GetPreferredBlockSizeRequest) (*wire.GetPreferredBlockSizeResponse, error) {
	file, err := c.file(view, r.GetFilename())
	return wire.GetPreferredBlockSizeResponse_builder{Bsize: new(uint64(file.BlockSize))}.Build(), err
}
