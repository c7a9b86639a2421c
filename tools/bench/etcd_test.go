package bench

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// startEtcd starts three members, and puts rising keys at their leader over gRPC.
func startEtcd(b *testing.B) replicatedLog {
	addresses := freeAddresses(b, 2*members)
	clients, peers := addresses[:members], addresses[members:]
	var cluster []string
	for i, peer := range peers {
		cluster = append(cluster, fmt.Sprintf("e%d=http://%s", i, peer))
	}
	for i := range members {
		client, peer := "http://"+clients[i], "http://"+peers[i]
		testcluster.Spawn(b, exec.Command("etcd", "--name", fmt.Sprint("e", i), "--data-dir", b.TempDir(),
			"--listen-client-urls", client, "--advertise-client-urls", client, "--listen-peer-urls", peer,
			"--initial-advertise-peer-urls", peer, "--initial-cluster", strings.Join(cluster, ","), "--log-level", "error"))
	}
	var leader string
	testcluster.Eventually(b, func() (err error) {
		for _, leader = range clients {
			if err = leads(leader); err == nil {
				break
			}
		}
		return err
	})
	connection, err := grpc.NewClient("passthrough:///"+leader, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(b, err)
	b.Cleanup(func() { connection.Close() })
	var keys atomic.Uint64
	put := func() error {
		return connection.Invoke(context.Background(), "/etcdserverpb.KV/Put", putRequest(keys.Add(1)), new(emptypb.Empty))
	}
	return replicatedLog{put, func(done func(error)) { go func() { done(put()) }() }}
}

// putRequest spells out the two fields, key and value, which spares the module etcd's client and all that it needs.
func putRequest(key uint64) *emptypb.Empty {
	fields := protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), binary.BigEndian.AppendUint64(nil, key))
	fields = protowire.AppendBytes(protowire.AppendTag(fields, 2, protowire.BytesType), record)
	request := new(emptypb.Empty)
	request.ProtoReflect().SetUnknown(fields)
	return request
}

func leads(address string) error {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(metrics, []byte("\netcd_server_is_leader 1")) {
		return errors.New("etcd has no leader")
	}
	return err
}
