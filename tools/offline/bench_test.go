package offline_test

import (
	"bufio"
	"crypto/md5"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
)

var (
	files     = flag.Int("files", 1_000_000, "files in the benchmark's image")
	keepImage = flag.String("image", "", "where the benchmark leaves its image")
)

// writeWarehouse saves files of one block that are named as Spark names its output, 200 to a folder.
func writeWarehouse(b *testing.B, path string) {
	tree := namespace.Empty("etl", "supergroup").Fork(namespace.Options{NoPermissions: true})
	caller, txid := &namespace.Caller{User: "etl"}, uint64(0)
	apply := func(e *edit.Edit, err error) namespace.Result {
		txid++
		caller.Time = 1_800_000_000_000 + int64(txid/10)
		result, _, err := tree.Apply(txid, must(e, err))
		return must(result, err)
	}
	for n := range *files {
		folder := n / 200
		name := fmt.Sprintf("/warehouse/table%d/day=%d/part-%05d-%s-c000.snappy.parquet",
			folder/100, folder%100, n%200, uuid.UUID(md5.Sum(fmt.Append(nil, folder))))
		handle := namespace.Handle{Holder: "writer", ID: apply(tree.Create(caller, namespace.CreateRequest{
			Path: name, Lease: edit.Lease{Holder: "writer"}, Modes: namespace.Modes{Masked: 0o644},
			Replication: 3, BlockSize: 128 << 20, Create: true, CreateParents: true,
		})).Status.ID}
		block := apply(tree.AddBlock(caller, handle, edit.Block{}, []edit.NodeID{{1}})).Block.Block
		block.Length = int64(1 + n%100<<20)
		apply(tree.Complete(caller, handle, block))
	}
	file := must(os.Create(path))
	out := bufio.NewWriter(file)
	ok(b, image.Save(out, image.Header{ClusterID: "benchmark", PoolID: "BP-1", NamespaceID: 1}, tree.View()))
	ok(b, out.Flush())
	ok(b, file.Close())
}

func BenchmarkOiv(b *testing.B) {
	term, path := terminal{confDir: b.TempDir()}, *keepImage
	if path == "" {
		path = filepath.Join(term.confDir, "image")
	}
	writeWarehouse(b, path)
	for _, processor := range []string{"Delimited", "XML", "FileDistribution"} {
		b.Run(processor, func(b *testing.B) {
			for b.Loop() {
				if term.start(b.Context(), io.Discard, b.Output(), "oiv", "-i", path, "-p", processor) != 0 {
					b.FailNow()
				}
			}
		})
	}
}
