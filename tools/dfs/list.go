package dfs

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// replicated is every file's erasure coding policy.
	replicated = "Replicated"
	// alignedRows is how many rows of a recursive listing widen the columns together, as in Hadoop.
	alignedRows = 100
)

// A lister prints one ls. Its columns only ever widen.
type lister struct {
	*shell
	flags                                           flags
	copiesWidth, ownerWidth, groupWidth, bytesWidth int
}

func (s *shell) ls(ctx context.Context, f flags, args []string) error {
	l := lister{shell: s, flags: f, copiesWidth: 3, bytesWidth: 10}
	s.each(ctx, orHome(args), func(it item) error {
		if it.isDir && !f.has("d") {
			return l.folder(ctx, it)
		}
		l.widen([]item{it})
		l.row(it)
		return nil
	})
	return nil
}

func (l *lister) folder(ctx context.Context, folder item) error {
	children, err := folder.children(ctx)
	if err != nil || len(children) == 0 {
		return err
	}
	recursive, together := l.flags.has("R"), alignedRows
	if !recursive {
		if !l.flags.has("C") {
			l.printf("Found %d items\n", len(children))
		}
		slices.SortStableFunc(children, l.compare)
		together = len(children)
	}
	for group := range slices.Chunk(children, together) {
		l.widen(group)
		l.eachOf(ctx, group, func(it item) error {
			if l.row(it); recursive && it.isDir && !it.isLink {
				return l.folder(ctx, it)
			}
			return nil
		})
	}
	return nil
}

func (l *lister) compare(a, b item) int {
	if l.flags.has("r") {
		a, b = b, a
	}
	switch {
	case l.flags.has("t"):
		return l.time(b).Compare(l.time(a))
	case l.flags.has("S"):
		return cmp.Compare(b.size, a.size)
	}
	return byPath(a, b)
}

func (l *lister) time(it item) time.Time {
	if l.flags.has("u") {
		return it.accessed
	}
	return it.modified
}

func (l *lister) widen(items []item) {
	for _, it := range items {
		l.copiesWidth = max(l.copiesWidth, len(strconv.Itoa(it.replication)))
		l.ownerWidth = max(l.ownerWidth, len(it.owner))
		l.groupWidth = max(l.groupWidth, len(it.group))
		l.bytesWidth = max(l.bytesWidth, len(strconv.FormatInt(it.size, 10)))
	}
}

func (l *lister) row(it item) {
	name := it.shown
	if l.flags.has("q") {
		name = Printable(name)
	}
	if l.flags.has("C") {
		l.printf("%s\n", name)
		return
	}
	kind, acl, copies, policy := "-", " ", strconv.Itoa(it.replication), ""
	if it.isDir {
		kind, copies = "d", "-"
	}
	if it.hasACL {
		acl = "+"
	}
	if l.flags.has("e") {
		policy = replicated + " "
	}
	l.printf("%s%s%s%*s %-*s %-*s %s%*s %s %s\n", kind, it.mode, acl, l.copiesWidth, copies, l.ownerWidth, it.owner, l.groupWidth, it.group,
		policy, l.bytesWidth, l.flags.sizeText(it.size), l.time(it).Local().Format("2006-01-02 15:04"), name)
}

func (s *shell) stat(ctx context.Context, f flags, args []string) error {
	format := "%y"
	if strings.Contains(args[0], "%") {
		if format, args = args[0], args[1:]; len(args) == 0 {
			return misuse("Not enough arguments: expected 1 but got 0")
		}
	}
	s.walk(ctx, args, f.has("R"), func(it item) error {
		for rest := format; rest != ""; {
			var before string
			before, rest, _ = strings.Cut(rest, "%")
			if s.printf("%s", before); rest != "" {
				s.printf("%v", statField(it, rest[:1]))
				rest = rest[1:]
			}
		}
		s.printf("\n")
		return nil
	})
	return nil
}

func statField(it item, letter string) any {
	kind := "regular file"
	if it.isDir {
		kind = "directory"
	}
	field, known := map[string]any{
		"a": strconv.FormatUint(uint64(it.mode), 8), "A": it.mode, "b": it.size, "F": kind, "g": it.group,
		"n": it.path[strings.LastIndex(it.path, "/")+1:], "o": it.blockSize, "r": it.replication, "u": it.owner,
		"x": it.accessed.UTC().Format(time.DateTime), "X": it.accessed.UnixMilli(),
		"y": it.modified.UTC().Format(time.DateTime), "Y": it.modified.UnixMilli(),
	}[letter]
	if !known {
		return letter
	}
	return field
}
