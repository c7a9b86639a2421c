package workload

import (
	"fmt"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
)

// The clients crowd into one arena of a few folders with a few files each, so that their calls collide. They move on
// after a while: each arena is checked alone, and the cost of that grows fast with its calls in doubt.
const (
	callsPerArena = 120
	arenaFolders  = 3
	folderFiles   = 2

	// Calls come in bursts, since most races need one to follow on the heels of another.
	longestBurst = 8
	namesRest    = 150 * time.Millisecond
)

func (w *worker) arena(number int64) string {
	return fmt.Sprint(w.history.Folder, history.Names, "/", number)
}

func (w *worker) nextArena() string { return w.arena(w.nameCalls.Add(1) / callsPerArena) }

func folderIn(arena string, number int) string { return fmt.Sprint(arena, "/d", number) }

func (w *worker) changeNames() {
	for range 1 + w.random.IntN(longestBurst) {
		arena, here := w.nextArena(), w.random.IntN(arenaFolders)
		folder, other := folderIn(arena, here), folderIn(arena, (here+1+w.random.IntN(arenaFolders-1))%arenaFolders)
		file := func(in string) string { return fmt.Sprint(in, "/f", w.random.IntN(folderFiles)) }
		requests := []history.Request{
			{Op: history.Mkdir, Path: folder},
			{Op: history.Rename, Path: folder, To: other},
			{Op: history.Delete, Path: folder},
			{Op: history.Touch, Path: file(folder), Tag: w.tags.Add(1)},
			{Op: history.Touch, Path: file(folder), Tag: w.tags.Add(1)},
			{Op: history.Touch, Path: file(folder), Tag: w.tags.Add(1), Overwrite: true},
			{Op: history.Rename, Path: file(folder), To: file(other)},
			{Op: history.Rename, Path: file(folder), To: file(other), Overwrite: true},
			{Op: history.Delete, Path: file(folder)},
			{Op: history.List, Path: folder},
		}
		w.call(requests[w.random.IntN(len(requests))])
		if w.observer || w.oneIn(4) {
			w.call(history.Request{Op: history.List, Path: folder})
		}
	}
	w.rest(namesRest)
}

// watchNames only reads, and now and then catches up with the active.
func (w *worker) watchNames() {
	if w.oneIn(3) {
		w.call(history.Request{Op: history.Msync})
	}
	for range 2 {
		w.call(history.Request{Op: history.List, Path: folderIn(w.nextArena(), w.random.IntN(arenaFolders))})
	}
	w.rest(namesRest)
}

// listAllNames puts the last state of each arena on record, where a change that was lost long after its reply shows.
func (w *worker) listAllNames() error {
	for number := range w.nameCalls.Load()/callsPerArena + 1 {
		for folder := range arenaFolders {
			path := folderIn(w.arena(number), folder)
			if reply := w.call(history.Request{Op: history.List, Path: path}); reply.Outcome != history.Done && reply.Outcome != history.Refused {
				return fmt.Errorf("the healed cluster cannot list %s: %s", path, reply.Error)
			}
		}
	}
	return nil
}
