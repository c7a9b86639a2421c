package workload

import (
	"fmt"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
)

const (
	fileBlockSize = 16 << 10
	writerRest    = 60 * time.Millisecond
	readerRest    = 200 * time.Millisecond
	// recentFiles is how many of the newest files a reader prefers, since those are being written.
	recentFiles = 4
)

// file is one that a worker owns. Nobody else changes it, so the history says what it may hold.
type file struct {
	*worker
	path   string
	length int64
}

func (f *file) try(op history.Op) bool {
	return f.call(history.Request{Op: op, Path: f.path}).Outcome == history.Done
}

// liveOneFile takes a file from its creation through some appends and truncates. A call in doubt may take effect at any
// later time, so the worker then leaves the file alone, and to the NameNode to close.
func (w *worker) liveOneFile() {
	f := &file{worker: w, path: fmt.Sprint(w.history.Folder, history.Files, "/", w.name, "-", w.tags.Add(1))}
	defer w.rest(writerRest)
	if !f.try(history.Create) {
		return
	}
	w.mu.Lock()
	w.files = append(w.files, f.path)
	w.mu.Unlock()
	for f.fill() && !w.stopping() {
		if w.oneIn(3) && !f.truncate() {
			return
		}
		if w.oneIn(3) {
			if w.oneIn(4) {
				f.try(history.Delete)
			}
			return
		}
		if !f.try(history.Append) {
			return
		}
	}
}

// fill writes to the open file, and tells whether that is closed in the end, at a known length.
func (f *file) fill() bool {
	if f.writeSome() && !f.oneIn(8) && f.try(history.Close) {
		return true
	}
	f.try(history.Abandon)
	return !f.oneIn(4) && f.recover()
}

func (f *file) writeSome() bool {
	for range 1 + f.random.IntN(6) {
		// Some writes stay within a checksum's chunk, some span blocks, and some end exactly with one.
		sizes := []int64{1 + f.random.Int64N(600), 1 + f.random.Int64N(4000), 1 + f.random.Int64N(fileBlockSize*3/2), fileBlockSize - f.length%fileBlockSize}
		size := sizes[f.random.IntN(7)/2]
		f.length += size
		if f.call(history.Request{Op: history.Write, Path: f.path, Tag: f.tags.Add(1), Size: size}).Outcome != history.Done {
			return false
		}
		if promises, pick := []history.Op{history.Hflush, history.Hsync}, f.random.IntN(3); pick < len(promises) && !f.try(promises[pick]) {
			return false
		}
		if f.oneIn(6) {
			f.try(history.Read)
		}
		f.rest(writerRest)
	}
	return true
}

func (f *file) recover() bool {
	reply := f.call(history.Request{Op: history.Recover, Path: f.path})
	f.length = reply.Length
	return reply.Outcome == history.Done
}

func (f *file) truncate() bool {
	size := f.random.Int64N(f.length + 1)
	if f.oneIn(5) {
		size -= size % fileBlockSize
	}
	return f.call(history.Request{Op: history.Truncate, Path: f.path, Size: size}).Outcome == history.Done && f.recover()
}

func (w *worker) readAnyFile() {
	w.mu.Lock()
	files := w.files
	w.mu.Unlock()
	if len(files) > recentFiles && !w.oneIn(3) {
		files = files[len(files)-recentFiles:]
	}
	if len(files) > 0 {
		w.call(history.Request{Op: history.Read, Path: files[w.random.IntN(len(files))]})
	}
	w.rest(readerRest)
}
