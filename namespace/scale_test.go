package namespace_test

import (
	"bytes"
	"crypto/md5"
	"flag"
	"fmt"
	"runtime"
	"testing"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
)

var warehouseFiles = flag.Int("files", 1_000_000, "files in the benchmarks' namespace")

// warehousePath names files as Spark names its output, 200 to a folder.
func warehousePath(n int) string {
	folder := n / 200
	job := uuid.UUID(md5.Sum(fmt.Append(nil, folder)))
	return fmt.Sprintf("/warehouse/table%d/day=%d/part-%05d-%s-c000.snappy.parquet", folder/100, folder%100, n%200, job)
}

// A warehouse is a tree filled by 32 writers at once, with a retry record for each file.
type warehouse struct {
	tree   *namespace.Tree
	caller namespace.Caller
	txid   uint64
	log    func(*edit.Edit)
}

func newWarehouse() *warehouse {
	options := namespace.DefaultOptions()
	options.Superuser = "root"
	return &warehouse{
		tree:   namespace.Empty("etl", "supergroup").Fork(options),
		caller: namespace.Caller{User: "etl", Time: startTime, Call: edit.CallID{Client: uuid.UUID{1}}},
		log:    func(*edit.Edit) {},
	}
}

func (w *warehouse) apply(e *edit.Edit, err error) namespace.Result {
	w.txid++
	if w.caller.Call != (edit.CallID{}) {
		w.caller.Call.Number++
	}
	w.caller.Time = startTime + int64(w.txid/10)
	w.log(must(e, err))
	result, _, err := w.tree.Apply(w.txid, e)
	return must(result, err)
}

func (w *warehouse) create(path string, withBlock bool) {
	const holder = "DFSClient_NONMAPREDUCE_-1234567890_1"
	created := w.apply(w.tree.Create(&w.caller, namespace.CreateRequest{
		Path: path, Lease: edit.Lease{Holder: holder, Machine: "10.0.0.1"}, Modes: namespace.Modes{Masked: 0o644},
		Replication: 3, BlockSize: 128 << 20, Create: true, CreateParents: true,
	}))
	h := namespace.Handle{ID: created.Status.ID, Holder: holder}
	var last edit.Block
	if withBlock {
		last = w.apply(w.tree.AddBlock(&w.caller, h, last, pipeline)).Block.Block
		last.Length = 40 << 20
	}
	w.apply(w.tree.Complete(&w.caller, h, last))
}

func (w *warehouse) fill(files int, withBlock bool) *warehouse {
	const writers = 32
	for i := range files / writers * writers {
		w.create(warehousePath(i%writers*(files/writers)+i/writers), withBlock)
	}
	return w
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func heapPerFile(files int, withBlock bool) float64 {
	before := liveHeap()
	w := newWarehouse().fill(files, withBlock)
	defer runtime.KeepAlive(w)
	return (liveHeap() - before) / float64(files)
}

func TestHeapPerFile(t *testing.T) {
	if got := heapPerFile(19_200, true); got > 90 {
		t.Fatalf("a file with a block and a retry record takes %.0f B", got)
	}
}

func BenchmarkHeapPerFile(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(heapPerFile(*warehouseFiles, false), "B/empty-file")
		b.ReportMetric(heapPerFile(*warehouseFiles, true), "B/file-with-block")
	}
}

func BenchmarkWarehouse(b *testing.B) {
	files := *warehouseFiles / 32 * 32
	w := newWarehouse()
	var log [][]byte
	w.log = func(e *edit.Edit) { log = append(log, e.Encode(nil)) }
	view := w.fill(files, false).tree.View()
	w.log = func(*edit.Edit) {}
	b.Run("replay", func(b *testing.B) {
		for b.Loop() {
			replayed := newWarehouse()
			for _, record := range log {
				replayed.apply(edit.Decode(record))
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(log)), "ns/edit")
	})
	log = nil
	paths := make([]string, 1<<14)
	for i := range paths {
		paths[i] = warehousePath(i * 7919 % files)
	}
	b.Run("stat", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(view.Stat(&w.caller, paths[i%len(paths)]))
		}
	})
	b.Run("list-200", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(view.List(&w.caller, parentOf(paths[i%len(paths)]), "", func(*namespace.Status) bool { return true }))
		}
	})
	b.Run("create-close-view", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			w.create(warehousePath(files+i), false)
			w.tree.View()
		}
	})
	b.Run("mkdir-view", func(b *testing.B) {
		for b.Loop() {
			w.apply(w.tree.Mkdirs(&w.caller, fmt.Sprint("/load/mkdir/", w.txid%8, "/", w.txid/8000, "/dir-", w.txid), namespace.Modes{Masked: 0o755}, true))
			w.tree.View()
		}
	})
	b.Run("rename-view", func(b *testing.B) {
		from := fmt.Sprint("/load/rename/0/", w.txid)
		for w.create(from, false); b.Loop(); w.tree.View() {
			to := fmt.Sprint("/load/rename/0/", w.txid)
			e, _, err := w.tree.Move(&w.caller, from, to)
			w.apply(e, err)
			from = to
		}
	})
	var saved bytes.Buffer
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			saved.Reset()
			must(0, image.Save(&saved, image.Header{}, view))
		}
		b.ReportMetric(float64(saved.Len())/float64(files), "B/file")
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			_, _, err := image.Load(bytes.NewReader(saved.Bytes()))
			must(0, err)
		}
	})
	b.Run("delete-and-reclaim", func(b *testing.B) {
		edits := 0
		for b.Loop() {
			w.tree = view.Fork(namespace.DefaultOptions())
			w.apply(w.tree.Delete(&w.caller, "/warehouse", true, view.ClearDelete(&w.caller, "/warehouse")))
			for ; w.tree.View().Totals().Unreclaimed > 0; edits++ {
				w.apply(w.tree.Reclaim(&w.caller, namespace.Retention{}), nil)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(edits), "µs/slice")
	})
}
