package main

import (
	"fmt"
	"path"
	"strings"
	"sync"
)

const (
	kilobyte = 1 << 10
	megabyte = 1 << 20
)

// A trial is one use of a feature. The Go client makes the calls before, in any order, and those after, in order.
type trial struct{ before, timed, after []call }

// A feature is measured through each interface.
type feature struct {
	name string
	// trial is given a path, 2 deep, that is free and its own.
	trial       func(own string) trial
	needs       *fixture
	connections int  // One if zero.
	alone       bool // A trial must be checked before the next is prepared.
	once        bool // It is too long to repeat, or to warm up for.
	// leftOut says, by interface, why there is no such cell.
	leftOut map[string]string
}

// A fixture is a file or folder that features share, and leave as they found it.
type fixture struct {
	path    string
	size    int64 // Of a file.
	entries int   // Of a folder.
}

func entryName(n int) string { return fmt.Sprintf("part-%07d", n) }

// folderBytes is what a fixture's folder holds: its first and last files have a kilobyte each, and the others are empty.
const folderBytes = 2 * kilobyte

func (f *fixture) calls() []call {
	if f.entries == 0 {
		return []call{{Op: opWrite, Path: f.path, N: f.size}}
	}
	calls := make([]call, f.entries)
	for n := range calls {
		calls[n] = call{Op: opWrite, Path: f.path + "/" + entryName(n)}
	}
	calls[0].N, calls[f.entries-1].N = kilobyte, kilobyte
	return calls
}

// features lists them in the order in which they run.
func (s *site) features() (all []feature) {
	add := func(name string, f feature) { f.name = name; all = append(all, f) }
	file := func(name string, size int64) *fixture { return &fixture{path: s.shared + "/" + name, size: size} }
	files := map[string]*fixture{"0B": file("0B", 0), "1KB": file("1KB", kilobyte), "1MB": file("1MB", megabyte), "2GB": s.hugeFile}
	few, million := &fixture{path: s.shared + "/few", entries: 10}, &fixture{path: s.shared + "/million", entries: s.large(1_000_000)}

	add("stat/depth2", stat(files["1KB"]))
	add("stat/depth50", stat(file(strings.Repeat("d/", 48)+"file", kilobyte)))
	add("mkdir/depth2", mkdir(2))
	add("mkdir/depth50", mkdir(50))
	for _, size := range []string{"0B", "1KB", "1MB", "2GB"} {
		f := write(files[size].size)
		f.once = size == "2GB"
		add("write/"+size, f)
		add("read/"+size, read(files[size]))
	}
	add("append/1KB", appendSmall())
	add("append/2GB", appendHuge(s.hugeFile))
	add("truncate/1KB", truncateSmall(opTruncate))
	add("truncate-wait/1KB", without(truncateSmall(opTruncateWait), "WebHDFS cannot ask whether a file is closed", viaWebHDFS))
	add("truncate/2GB", truncateHuge(s.hugeFile))
	add("concat/2", concat(2))
	add("concat/100", concat(s.large(100)))
	add("acl/1", acl(1))
	add("acl/28", acl(28))
	add("delete/10", deleteNew(10))
	add("delete/10K", deleteNew(s.large(10_000)))
	for i, folder := range []*fixture{few, million} {
		size := []string{"10", "1M"}[i]
		add("list/"+size, list(folder))
		add("du/"+size, ask(folder, opDu, fmt.Sprint(folderBytes)))
		add("fsck/"+size, without(ask(folder, opFsck, fmt.Sprint("HEALTHY ", folder.entries)), "it has no fsck", viaGo, viaWebHDFS))
		add("insert/"+size, insert(folder))
		add("rename/"+size, rename(folder))
		add("quota/"+size, quota(folder))
		add("snapshot/"+size, snapshot(folder))
	}
	for i, f := range []feature{stat(files["1KB"]), mkdir(2), read(files["1KB"])} {
		f.connections = s.large(500)
		add([]string{"stat", "mkdir", "read"}[i]+"/500conn", without(f, "a command keeps no connection", viaShell))
	}
	add("delete/1M", without(deleteShared(million), "the folder is made only once; see delete/10K", viaJava, viaShell, viaWebHDFS))
	return all
}

func without(f feature, reason string, interfaces ...string) feature {
	f.leftOut = map[string]string{}
	for _, name := range interfaces {
		f.leftOut[name] = reason
	}
	return f
}

// on makes a feature whose trials are all the same.
func on(shared *fixture, t trial) feature {
	return feature{needs: shared, trial: func(string) trial { return t }}
}

func ask(shared *fixture, question op, want string) feature {
	return on(shared, trial{timed: []call{{Op: question, Path: shared.path, want: want}}})
}

// askLazily is for answers that take a while to work out.
func askLazily(shared *fixture, question op, want func() string) feature {
	want = sync.OnceValue(want)
	return feature{needs: shared, trial: func(own string) trial { return ask(shared, question, want()).trial(own) }}
}

func stat(file *fixture) feature { return ask(file, opStat, statAnswer(false, file.size)) }

func read(file *fixture) feature {
	return askLazily(file, opRead, func() string { return contentAnswer(file.size) })
}

func list(folder *fixture) feature {
	return askLazily(folder, opList, func() string {
		var names digest
		for n := range folder.entries {
			names.addName(entryName(n))
		}
		return names.String()
	})
}

func holds(file string, pieces ...int64) call {
	return call{Op: opRead, Path: file, want: contentAnswer(pieces...)}
}

func gone(name string) call { return call{Op: opExists, Path: name, want: "no"} }

func mkdir(depth int) feature {
	return feature{trial: func(own string) trial {
		parent := path.Dir(own) + strings.Repeat("/d", depth-2)
		folder := parent + "/" + path.Base(own)
		return trial{
			before: []call{{Op: opMkdir, Path: parent}},
			timed:  []call{{Op: opMkdir, Path: folder}},
			after:  []call{{Op: opStat, Path: folder, want: folderAnswer}},
		}
	}}
}

func write(size int64) feature {
	return feature{trial: func(own string) trial {
		return trial{timed: []call{{Op: opWrite, Path: own, N: size}}, after: []call{holds(own, size)}}
	}}
}

func appendSmall() feature {
	return feature{trial: func(own string) trial {
		return trial{
			before: []call{{Op: opWrite, Path: own, N: kilobyte}},
			timed:  []call{{Op: opAppend, Path: own, N: kilobyte}},
			after:  []call{holds(own, kilobyte, kilobyte)},
		}
	}}
}

func appendHuge(file *fixture) feature {
	f := on(file, trial{
		timed: []call{{Op: opAppend, Path: file.path, N: kilobyte}},
		after: []call{{Op: opReadFrom, Path: file.path, N: file.size, want: contentAnswer(kilobyte)}, {Op: opTruncateWait, Path: file.path, N: file.size}},
	})
	f.alone = true
	return f
}

// truncateSmall cuts inside a block, which DataNodes must then do too.
func truncateSmall(how op) feature {
	const left = 700
	return feature{trial: func(own string) trial {
		return trial{
			before: []call{{Op: opWrite, Path: own, N: kilobyte}},
			timed:  []call{{Op: how, Path: own, N: left}},
			after:  []call{{Op: opWaitClosed, Path: own}, holds(own, left)},
		}
	}}
}

// truncateHuge cuts, at full size, between blocks.
func truncateHuge(file *fixture) feature {
	f := on(file, trial{
		before: []call{{Op: opAppend, Path: file.path, N: kilobyte}},
		timed:  []call{{Op: opTruncate, Path: file.path, N: file.size}},
		after:  []call{{Op: opWaitClosed, Path: file.path}, {Op: opStat, Path: file.path, want: statAnswer(false, file.size)}},
	})
	f.alone = true
	return f
}

// concat joins files of about a kilobyte. Their sizes differ, so that their order shows.
func concat(sources int) feature {
	return feature{trial: func(own string) (t trial) {
		var names []string
		var sizes []int64
		for n := range 1 + sources {
			names, sizes = append(names, own+"/"+entryName(n)), append(sizes, int64(kilobyte+n))
			t.before = append(t.before, call{Op: opWrite, Path: names[n], N: sizes[n]})
		}
		t.timed = []call{{Op: opConcat, Path: names[0], Args: names[1:]}}
		t.after = []call{holds(names[0], sizes...), gone(names[sources])}
		return t
	}}
}

// acl gives rights to so many users, and reads them back.
func acl(users int) feature {
	var entries []string
	for n := range users {
		entries = append(entries, fmt.Sprintf("user:u%02d:r-x", n))
	}
	spec := strings.Join(entries, ",")
	return feature{trial: func(own string) trial {
		return trial{
			before: []call{{Op: opMkdir, Path: own}},
			timed:  []call{{Op: opModifyACL, Path: own, Args: []string{spec}}, {Op: opACL, Path: own, want: spec}},
		}
	}}
}

func deletion(folder string) trial {
	return trial{timed: []call{{Op: opDelete, Path: folder}}, after: []call{gone(folder)}}
}

func deleteNew(entries int) feature {
	return feature{trial: func(own string) trial {
		t := deletion(own)
		t.before = (&fixture{path: own, entries: entries}).calls()
		return t
	}}
}

// deleteShared must be the last feature that needs the folder.
func deleteShared(folder *fixture) feature {
	f := on(folder, deletion(folder.path))
	f.once = true
	return f
}

// insert adds an entry at the front of a folder, and removes it.
func insert(folder *fixture) feature {
	entry := folder.path + "/new"
	return on(folder, trial{timed: []call{{Op: opMkdir, Path: entry}, {Op: opDelete, Path: entry}}, after: []call{gone(entry)}})
}

// rename moves a folder to another parent, and back.
func rename(folder *fixture) feature {
	return feature{needs: folder, trial: func(own string) trial {
		return trial{
			timed: []call{{Op: opRename, Path: folder.path, Args: []string{own}}, {Op: opRename, Path: own, Args: []string{folder.path}}},
			after: []call{gone(own), {Op: opStat, Path: folder.path, want: folderAnswer}},
		}
	}}
}

// quota sets one, reads its use, and clears it.
func quota(folder *fixture) feature {
	const names = 5_000_000
	return on(folder, trial{timed: []call{
		{Op: opSetQuota, Path: folder.path, N: names},
		{Op: opQuota, Path: folder.path, want: fmt.Sprint(names, 1+folder.entries)},
		{Op: opSetQuota, Path: folder.path, N: -1},
	}})
}

// snapshot takes one on each side of a change, compares them, reads from one, and drops both.
func snapshot(folder *fixture) feature {
	dir, entry := folder.path, folder.path+"/new"
	return on(folder, trial{
		before: []call{{Op: opAllowSnapshots, Path: dir}},
		timed: []call{
			{Op: opSnapshot, Path: dir, Args: []string{"a"}},
			{Op: opMkdir, Path: entry},
			{Op: opSnapshot, Path: dir, Args: []string{"b"}},
			{Op: opDelete, Path: entry},
			{Op: opDiff, Path: dir, Args: []string{"a", "b"}, want: "2"}, // The folder and its new entry.
			{Op: opStat, Path: dir + "/.snapshot/b/new", want: folderAnswer},
			{Op: opDropSnapshot, Path: dir, Args: []string{"a"}},
			{Op: opDropSnapshot, Path: dir, Args: []string{"b"}},
		},
		after: []call{{Op: opDisallowSnapshots, Path: dir}},
	})
}
