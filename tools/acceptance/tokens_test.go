package acceptance

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// readsWith tells whether a DataNode serves a block's first byte for a token.
func readsWith(t *testing.T, address string, block *wire.ExtendedBlock, token *wire.Token) bool {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	noError(t, err)
	defer conn.Close()
	header := wire.ClientOperationHeader_builder{BaseHeader: wire.BaseHeader_builder{Block: block, Token: token}.Build(), ClientName: new("")}
	noError(t, packet.WriteOp(conn, packet.OpReadBlock, wire.OpReadBlock_builder{Header: header.Build(), Offset: new(uint64(0)), Len: new(uint64(1))}.Build()))
	_, err = packet.NewReader(conn).ReadResponse()
	if refused, ok := errors.AsType[*packet.RefusedError](err); ok && refused.Status == wire.Status_ERROR_ACCESS_TOKEN {
		return false
	}
	noError(t, err)
	return true
}

func TestOnlyWhoMayReadAFileGetsItsTokens(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	ctx, c, dataNode, path := t.Context(), cluster.Client(), cluster.Endpoints("dn1").Data, "/private"
	store(t, c, path)
	noError(t, c.Chmod(ctx, path, 0o600), c.Mkdir(ctx, "/public", 0o777), c.Chmod(ctx, "/public", 0o777))
	owner := ipc.NewClient(cluster.Endpoints("nn1").RPC, wire.ClientProtocol, ipc.NewIdentity(c.User(), ""))
	defer owner.Close()
	stranger := ipc.NewClient(cluster.Endpoints("nn1").RPC, wire.ClientProtocol, ipc.NewIdentity("stranger", ""))
	defer stranger.Close()

	var located wire.GetBlockLocationsResponse
	var opened, described wire.GetLocatedFileInfoResponse
	var listed wire.GetListingResponse
	locate := wire.GetBlockLocationsRequest_builder{Src: &path, Offset: new(uint64(0)), Length: new(uint64(1))}.Build()
	open := wire.GetLocatedFileInfoRequest_builder{Src: &path, NeedBlockToken: new(true)}.Build()
	noError(t,
		owner.Call(ctx, "getBlockLocations", locate, &located), owner.Call(ctx, "getLocatedFileInfo", open, &opened),
		stranger.Call(ctx, "getLocatedFileInfo", wire.GetLocatedFileInfoRequest_builder{Src: &path}.Build(), &described),
		stranger.Call(ctx, "getListing", wire.GetListingRequest_builder{Src: &path, StartAfter: []byte{}, NeedLocation: new(true)}.Build(), &listed))
	block := located.GetLocations().GetLastBlock().GetB()
	tokenOf := func(blocks *wire.LocatedBlocks) *wire.Token { return blocks.GetBlocks()[0].GetBlockToken() }
	for name, test := range map[string]struct {
		token *wire.Token
		reads bool
	}{
		"getBlockLocations": {tokenOf(located.GetLocations()), true},
		"an open by handle": {tokenOf(opened.GetFs().GetLocations()), true},
		"WebHDFS":           {webToken(t, cluster, path), true},
		"no token":          {nil, false},
		"a status":          {tokenOf(described.GetFs().GetLocations()), false},
		"a listing":         {tokenOf(listed.GetDirList().GetPartialListing()[0].GetLocations()), false},
	} {
		if got := readsWith(t, dataNode, block, test.token); got != test.reads {
			t.Errorf("%s: reading the block gave %v", name, got)
		}
	}

	for _, err := range []error{stranger.Call(ctx, "getBlockLocations", locate, &located), stranger.Call(ctx, "getLocatedFileInfo", open, &opened)} {
		if !ipc.IsClass(err, wire.AccessControlException) {
			t.Errorf("the stranger got %v", err)
		}
	}
	// A lease on one file must not let its holder have another's block copied.
	openWithBlock(t, stranger, "/public/own")
	err := stranger.Call(ctx, "getAdditionalDatanode", wire.GetAdditionalDatanodeRequest_builder{
		Src: new("/public/own"), ClientName: new("holder"), Blk: block, NumAdditionalNodes: new(uint32(1)),
	}.Build(), new(wire.GetAdditionalDatanodeResponse))
	if err == nil || !strings.Contains(err.Error(), "not the last block") {
		t.Errorf("asking to copy another's block gave %v", err)
	}
}

func webToken(t *testing.T, cluster *minicluster.Cluster, path string) *wire.Token {
	response, err := http.Get("http://" + cluster.Endpoints("nn1").HTTP + "/webhdfs/v1" + path + "?op=GET_BLOCK_LOCATIONS&user.name=" + cluster.Client().User())
	noError(t, err)
	defer response.Body.Close()
	var answer struct {
		LocatedBlocks struct {
			LastLocatedBlock struct{ BlockToken struct{ URLString string } }
		}
	}
	noError(t, json.NewDecoder(response.Body).Decode(&answer))
	fields, err := base64.RawURLEncoding.DecodeString(answer.LocatedBlocks.LastLocatedBlock.BlockToken.URLString)
	noError(t, err)
	return wire.Token_builder{Identifier: []byte{}, Password: fields[2 : 2+fields[1]], Kind: new(""), Service: new("")}.Build()
}

func TestTheGoClientReplacesAnExpiredToken(t *testing.T) {
	t.Parallel()
	pipelinetest.OutliveToken(t, func(cluster *testcluster.Cluster, path string) func() string {
		reader, err := cluster.Client().Open(t.Context(), path)
		noError(t, err)
		return func() string {
			content, err := io.ReadAll(reader)
			noError(t, err, reader.Close())
			return string(content)
		}
	})
}
