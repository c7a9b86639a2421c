package clientrpc

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func TestBothEncodingsOfAStatusAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		status := rapid.Make[namespace.Status]().Draw(t, "status")
		status.Children = int(int32(status.Children))
		var listing wire.DirectoryListing
		if err := proto.Unmarshal(wire.AppendNumber(appendListed(nil, &status), 2, 0), &listing); err != nil {
			t.Fatal(err)
		}
		if got, want := listing.GetPartialListing()[0], wireStatus(&status); !proto.Equal(got, want) {
			t.Fatalf("listed as %v, want %v", got, want)
		}
	})
}
