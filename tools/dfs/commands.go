package dfs

import (
	"context"
	"errors"
)

type command struct {
	name, usage string
	syntax      syntax
	run         func(s *shell, ctx context.Context, f flags, operands []string) error
	replacedBy  string // The command line that an old name stands for.
	help        string
}

func refuse(err error) func(*shell, context.Context, flags, []string) error {
	return func(*shell, context.Context, flags, []string) error { return err }
}

const parallelHelp = `
-t N  copy N files at a time (32)
-q N  accepted, and of no effect`

// commands is a function because help, which is among them, lists them.
func commands() []command {
	put := command{
		name: "put", usage: "[-f] [-p] [-l] [-d] [-t <thread count>] [-q <queue size>] <localsrc> ... <dst>", run: (*shell).put,
		syntax: syntax{switches: "f p l d", valued: "t q", least: 1, most: many},
		help: `Copy local files and folders in; "-" reads standard input. A file is named NAME._COPYING_ until it is whole.
-f    replace files that exist
-p    keep times, owner, group and permissions
-l    write one replica
-d    write under the final name at once` + parallelHelp,
	}
	get := command{
		name: "get", usage: "[-f] [-p] [-crc] [-ignoreCrc] [-t <thread count>] [-q <queue size>] <src> ... <localdst>", run: (*shell).get,
		syntax: syntax{switches: "f p crc ignoreCrc", valued: "t q", least: 1, most: many},
		help: `Copy files and folders out. A file is named NAME._COPYING_ until it is whole.
-f    replace files that exist
-p    keep times, owner, group and permissions
-crc  write Hadoop's .NAME.crc beside each file
-ignoreCrc  copy damaged bytes too` + parallelHelp,
	}
	alias := func(name string, c command) command { c.name = name; return c }
	snapshot := func(name, usage, help string, run func(*shell, context.Context, flags, []string) error) command {
		return command{name: name, usage: usage, syntax: syntax{most: many}, run: run, help: help}
	}
	return []command{
		{
			name: "appendToFile", usage: "[-n] <localsrc> ... <dst>", run: (*shell).appendToFile, syntax: syntax{switches: "n", most: many},
			help: `Add local files, or standard input ("-"), to the end of a file, which is made if need be.
-n  start a new block`,
		},
		{
			name: "cat", usage: "[-ignoreCrc] <src> ...", run: (*shell).cat, syntax: syntax{switches: "ignoreCrc", least: 1, most: many},
			help: "Print files.\n-ignoreCrc  print damaged bytes too",
		},
		{
			name: "checksum", usage: "[-v] <src> ...", run: (*shell).checksum, syntax: syntax{switches: "v", least: 1, most: many},
			help: "Print each file's checksum, of the kind that dfs.checksum.combine.mode names.\n-v  and its block size",
		},
		{
			name: "chgrp", usage: "[-R] GROUP PATH...", run: (*shell).chgrp, syntax: syntax{switches: "R", least: 2, most: many},
			help: "Set the group.\n-R  of all that is below too",
		},
		{
			name: "chmod", usage: "[-R] <MODE[,MODE]... | OCTALMODE> PATH...", run: (*shell).chmod,
			syntax: syntax{switches: "R", dashOperand: true, least: 2, most: many},
			help:   "Set permissions, as in 1777 or u+w,go=rX.\n-R  of all that is below too",
		},
		{
			name: "chown", usage: "[-R] [OWNER][:[GROUP]] PATH...", run: (*shell).chown, syntax: syntax{switches: "R", least: 2, most: many},
			help: "Set the owner, the group or both.\n-R  of all that is below too",
		},
		{
			name: "concat", usage: "<target path> <src path> <src path> ...", run: (*shell).concat, syntax: syntax{most: many},
			help: "Move the blocks of files to the end of a target in the same folder, and remove those files.",
		},
		alias("copyFromLocal", put),
		alias("copyToLocal", get),
		{
			name: "count", usage: "[-q] [-h] [-v] [-t [<storage type>]] [-u] [-x] [-e] [-s] <path> ...", run: (*shell).count,
			syntax: syntax{switches: "q h v u x e s", valued: "t", least: 1, most: many},
			help: `Count folders, files and bytes.
-q  show quotas, and what remains of them, first
-u  show quotas alone
-t  with -q or -u: show the quotas of storage types, such as DISK,SSD
-h  write sizes as in 1.5 K
-v  print a header
-e  show the erasure coding policy
-s  show how much of the totals only snapshots hold
-x  leave that out`,
		},
		{
			name: "cp", usage: "[-f] [-p | -p[topax]] [-d] [-t <thread count>] [-q <queue size>] <src> ... <dst>", run: (*shell).cp,
			syntax: syntax{switches: "f d", valued: "t q", glued: "p", least: 2, most: many},
			help: `Copy files and folders, within a file system or between two.
-f    replace files that exist
-p    keep times (t), owner (o), permissions (p), ACLs (a), extended attributes (x); alone, the first three
-d    write under the final name at once` + parallelHelp,
		},
		snapshot("createSnapshot", "<snapshotDir> [<snapshotName>]", "Keep a folder as it is now, under FOLDER/.snapshot/NAME.", (*shell).createSnapshot),
		snapshot("deleteSnapshot", "<snapshotDir> <snapshotName>", "Remove a snapshot for good.", (*shell).deleteSnapshot),
		{
			name: "df", usage: "[-h] [<path> ...]", run: (*shell).df, syntax: syntax{switches: "h", most: many},
			help: "Show the cluster's size and use.\n-h  write sizes as in 1.5 K",
		},
		{
			name: "du", usage: "[-s] [-h] [-v] [-x] <path> ...", run: (*shell).du, syntax: syntax{switches: "s h v x", most: many},
			help: `Show the size of each entry, and the space that its replicas take.
-s  one total for each path
-h  write sizes as in 1.5 K
-v  print a header
-x  leave out what only snapshots hold`,
		},
		{name: "dus", replacedBy: "du -s"},
		{
			name: "expunge", usage: "[-immediate] [-fs <path>]", run: (*shell).expunge, syntax: syntax{switches: "immediate", valued: "fs"},
			help: `Delete what has been in your trash for longer than fs.trash.interval, and start the clock for the rest.
-immediate  delete all of it
-fs URI     in that file system`,
		},
		{
			name: "find", usage: "<path> ... <expression> ...", run: (*shell).find, syntax: syntax{switches: "L H", dashOperand: true, least: 1, most: many},
			help: `Print the paths at and below each path that pass every test.
-name PATTERN, -iname PATTERN  the name matches; -iname ignores case
-print, -print0                end each path with a newline, or a zero byte
-a, -and                       may stand between tests`,
		},
		get,
		{
			name: "getfacl", usage: "[-R] <path>", run: (*shell).getfacl, syntax: syntax{switches: "R", least: 1, most: 1},
			help: "Show the access control list.\n-R  of all that is below too",
		},
		{
			name: "getfattr", usage: "[-R] {-n name | -d} [-e en] <path>", run: (*shell).getfattr,
			syntax: syntax{switches: "R d", anywhere: "n e", least: 1, most: 1},
			help: `Show extended attributes.
-n NAME  one
-d       all
-e HOW   write values as text, hex or base64
-R       of all that is below too`,
		},
		{
			name: "getmerge", usage: "[-nl] [-skip-empty-file] <src> <localdst>", run: (*shell).getmerge,
			syntax: syntax{switches: "nl skip-empty-file", least: 2, most: many},
			help: `Join files, or those in a folder, into one local file.
-nl               add a newline after each
-skip-empty-file  but not after an empty one`,
		},
		{name: "head", usage: "<file>", run: (*shell).head, syntax: syntax{least: 1, most: 1}, help: "Print a file's first 1024 bytes."},
		{name: "help", usage: "[cmd ...]", run: (*shell).explain, syntax: syntax{most: many}, help: "Explain commands."},
		{
			name: "ls", usage: "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [-e] [<path> ...]", run: (*shell).ls,
			syntax: syntax{switches: "C d h q R t S r u e", most: many},
			help: `List permissions, replicas, owner, group, size, time and path.
-C  paths alone
-d  a folder itself, not its entries
-h  write sizes as in 1.5 K
-q  write ? for a character that does not print
-R  all that is below, in order of name
-t  newest first
-S  largest first
-r  in reverse
-u  use the access time
-e  show the erasure coding policy`,
		},
		{name: "lsr", replacedBy: "ls -R"},
		{
			name: "mkdir", usage: "[-p] <path> ...", run: (*shell).mkdir, syntax: syntax{switches: "p", least: 1, most: many},
			help: "Make folders.\n-p  and their parents; one that exists is no error",
		},
		{
			name: "moveFromLocal", usage: "[-f] [-p] [-l] [-d] <localsrc> ... <dst>", run: (*shell).moveFromLocal,
			syntax: syntax{switches: "f p l d", least: 1, most: many}, help: "Do as -put, and remove each local file once its copy is whole.",
		},
		{
			name: "moveToLocal", usage: "<src> <localdst>", run: refuse(errors.New("Option '-moveToLocal' is not implemented yet.")),
			syntax: syntax{most: many}, help: "Unsupported, as in Hadoop. Use -get, then -rm.",
		},
		{name: "mv", usage: "<src> ... <dst>", run: (*shell).mv, syntax: syntax{least: 2, most: many}, help: "Rename, or move into a folder. Nothing is replaced."},
		put,
		snapshot("renameSnapshot", "<snapshotDir> <oldName> <newName>", "Give a snapshot another name.", (*shell).renameSnapshot),
		{
			name: "rm", usage: "[-f] [-r|-R] [-skipTrash] [-safely] <src> ...", run: (*shell).rm,
			syntax: syntax{switches: "f r R skipTrash safely", least: 1, most: many},
			help: `Delete files, or move them to the trash if fs.trash.interval is set.
-f          a missing path is no error
-r, -R      folders too
-skipTrash  delete at once
-safely     ask first, above hadoop.shell.safely.delete.limit.num.files`,
		},
		{
			name: "rmdir", usage: "[--ignore-fail-on-non-empty] <dir> ...", run: (*shell).rmdir,
			syntax: syntax{switches: "-ignore-fail-on-non-empty", least: 1, most: many}, help: "Delete empty folders.",
		},
		{name: "rmr", replacedBy: "-rm -r"},
		{
			name: "setfacl", usage: "[-R] {-b | -k | {-m | -x | --set} <acl_spec>} <path>", run: (*shell).setfacl,
			syntax: syntax{switches: "R b k m x -set", least: 1, most: 2},
			help: `Change the access control list. Entries look like user:ann:rw-,default:group::r-x.
-m     add or change entries
-x     remove entries, written without rights
--set  replace all entries
-b     leave only the permission bits
-k     remove the default entries
-R     of all that is below too`,
		},
		{
			name: "setfattr", usage: "{-n name [-v value] | -x name} <path>", run: (*shell).setfattr, syntax: syntax{anywhere: "n v x", least: 1, most: 1},
			help: `Set (-n) or remove (-x) an extended attribute. A value is text, "quoted text", 0xHEX or 0sBASE64.`,
		},
		{
			name: "setrep", usage: "[-R] [-w] <rep> <path> ...", run: (*shell).setrep, syntax: syntax{switches: "R w", least: 2, most: many},
			help: "Set the number of replicas of files, and of all that are below folders.\n-w  wait until they have that many",
		},
		{
			name: "stat", usage: "[format] <path> ...", run: (*shell).stat, syntax: syntax{switches: "R", least: 1, most: many},
			help: `Print facts in a format, by default %y.
%n name  %F kind  %b bytes  %o block size  %r replicas  %u owner  %g group  %a %A permissions
%y %x modification and access time in UTC  %Y %X the same in milliseconds since 1970`,
		},
		{
			name: "tail", usage: "[-f] [-s <sleep interval>] <file>", run: (*shell).tail, syntax: syntax{switches: "f", valued: "s", least: 1, most: 1},
			help: "Print a file's last 1024 bytes.\n-f    and what is added\n-s N  look every N milliseconds (5000)",
		},
		{
			name: "test", usage: "-[defswrz] <path>", run: (*shell).test, syntax: syntax{switches: "d e f s w r z", least: 1, most: 1},
			help: "Exit with 0 if the path exists (-e), is a folder (-d) or a file (-f), has bytes (-s) or none (-z),\nor may be read (-r) or written (-w).",
		},
		{
			name: "text", usage: "[-ignoreCrc] <src> ...", run: (*shell).text, syntax: syntax{switches: "ignoreCrc", least: 1, most: many},
			help: "Print files, unpacking gzip, .deflate, .bz2, .zst, .snappy, .lz4, Avro, and SequenceFiles of Hadoop's basic types.",
		},
		{
			name: "touch", usage: "[-a] [-m] [-t yyyyMMdd:HHmmss] [-c] <path> ...", run: (*shell).touch,
			syntax: syntax{switches: "a m c", anywhere: "t", least: 1, most: many},
			help: `Set the times to now, and make files that are missing.
-a  the access time alone
-m  the modification time alone
-t  to this local time
-c  make no files`,
		},
		{name: "touchz", usage: "<path> ...", run: (*shell).touchz, syntax: syntax{least: 1, most: many}, help: "Make empty files. One that has bytes is an error."},
		{
			name: "truncate", usage: "[-w] <length> <path> ...", run: (*shell).truncate, syntax: syntax{switches: "w", least: 2, most: many},
			help: "Shorten files.\n-w  wait until they are closed again",
		},
		{name: "usage", usage: "[cmd ...]", run: (*shell).explain, syntax: syntax{most: many}, help: "Show commands' arguments."},
	}
}
