package client

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

func TestListingsAreDecodedAsGeneratedCodeWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	name := func() *string { return new(strconv.Itoa(r.IntN(3))) }
	var entries []*wire.HdfsFileStatus
	for i := range 200 {
		entry := wire.HdfsFileStatus_builder{
			FileType: new(wire.FileType(1 + r.IntN(3))), Path: []byte("é" + strconv.Itoa(i)), Length: new(r.Uint64()), Owner: name(), Group: name(),
			Permission: wire.FsPermission_builder{Perm: new(r.Uint32())}.Build(), ModificationTime: new(r.Uint64()), AccessTime: new(r.Uint64()),
		}
		if i%3 > 0 {
			entry.BlockReplication, entry.Blocksize, entry.FileId, entry.Flags = new(r.Uint32()), new(r.Uint64()), new(r.Uint64()), new(r.Uint32())
			entry.ChildrenNum, entry.Symlink, entry.Namespace = new(int32(r.Uint32())), []byte("elsewhere"), name()
		}
		entries = append(entries, entry.Build())
	}
	encode := func(entries []*wire.HdfsFileStatus, remaining uint32) []byte {
		encoded, err := proto.MarshalOptions{AllowPartial: true}.Marshal(wire.DirectoryListing_builder{PartialListing: entries, RemainingEntries: &remaining}.Build())
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	want := convert(entries, func(entry *wire.HdfsFileStatus) FileStatus { return fileStatus("/d/", entry) })
	for remaining := range uint32(2) {
		got, err := decodeListing("/d/", encode(entries, remaining))
		if err != nil || !slices.Equal(got.entries, want) || got.last != "é199" || got.more != (remaining > 0) {
			t.Fatalf("with %d remaining: %+v, %v", remaining, got, err)
		}
	}
	whole := encode(entries[:2], 0)
	for length := range whole {
		if got, err := decodeListing("/d", whole[:length]); err == nil {
			t.Fatalf("%d of %d bytes gave %+v", length, len(whole), got)
		}
	}
	entries[1].ClearOwner()
	if got, err := decodeListing("/d", encode(entries[:2], 0)); err == nil {
		t.Fatalf("an entry with no owner gave %+v", got)
	}
}
