package datanode

import (
	"errors"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func wantStatus(t *testing.T, err error, want wire.Status) {
	t.Helper()
	if refused, ok := errors.AsType[*packet.RefusedError](err); !ok || refused.Status != want {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func TestEveryOperationNeedsItsOwnToken(t *testing.T) {
	nodes := startNodes(t, 2)
	newBlock(nodes[0]).data(0, 700).end(700).flush()
	block := edit.Block{ID: id, Stamp: 1, Length: 700}
	write := func(stage wire.BlockConstructionStage) proto.Message {
		return setUp{stage: stage, stamp: 1, latest: 2, acked: 700, sent: 700}.request(nodes[:1])
	}
	later := time.Now().Add(time.Hour)
	for _, c := range []struct {
		op      packet.Op
		request proto.Message
		needs   token.Access
	}{
		{packet.OpReadBlock, readRequest(id, 0, 1), token.Read},
		{packet.OpBlockChecksum, wire.OpBlockChecksum_builder{Header: headerFor(block).GetBaseHeader()}.Build(), token.Read},
		{packet.OpTransferBlock, wire.OpTransferBlock_builder{Header: headerFor(block), Targets: infos(nodes[1:])}.Build(), token.Copy},
		{packet.OpWriteBlock, write(create), token.Write},
		{packet.OpWriteBlock, write(appending), token.Write},
		{packet.OpWriteBlock, write(streaming), token.Write},
		{packet.OpWriteBlock, write(closing), token.Write},
		{packet.OpWriteBlock, write(wire.BlockConstructionStage_TRANSFER_FINALIZED), token.Write},
	} {
		wrong := []*wire.Token{
			keys.Issue(fileSystem, id+1, token.Grant{Access: c.needs, Expiry: later}),
			keys.Issue(fileSystem, id, token.Grant{Access: c.needs, Expiry: time.Now().Add(-time.Minute)}),
		}
		for _, access := range []token.Access{token.None, token.Read, token.Write, token.Copy} {
			if access != c.needs {
				wrong = append(wrong, keys.Issue(fileSystem, id, token.Grant{Access: access, Expiry: later}))
			}
		}
		header, _ := claimOf(c.request)
		for _, shown := range wrong {
			header.SetToken(shown)
			_, err := nodes[0].ask(c.op, c.request)
			wantStatus(t, err, wire.Status_ERROR_ACCESS_TOKEN)
		}
	}
	wantStatus(t, nodes[0].ReadLocal(readRequest(id, 0, 1), func(checksum.Scheme, packet.Packet) bool { return true }), wire.Status_ERROR_ACCESS_TOKEN)
	wantReplica(nodes[:1], 1, 700, event.Finalized)
	if got := nodes[1].store.Replicas(); len(got) > 0 {
		t.Fatalf("a refused copy left %+v", got)
	}
}

func TestADataNodeWithAnotherSecretIsNamed(t *testing.T) {
	nodes := append(startNodes(t, 1), startNodes(t, 1, func(o *Options) { o.Secret = []byte("another") })...)
	_, err := nodes[0].ask(packet.OpWriteBlock, setUp{stage: create, stamp: 1}.request(nodes))
	wantText(t, err, nodes[1].dial.String()+": ERROR_ACCESS_TOKEN")
}
