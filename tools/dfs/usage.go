package dfs

import (
	"context"
	"fmt"
	"math"
	"strings"
)

func (s *shell) du(ctx context.Context, f flags, args []string) error {
	var header []string
	if f.has("v") {
		header = []string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"}
	}
	var rows [][]string
	measure := func(it item) error {
		total, err := it.fs.summarize(ctx, it.path)
		if f.has("x") {
			total = total.withoutSnapshots()
		}
		if err == nil {
			rows = append(rows, []string{f.sizeText(total.bytes), f.sizeText(total.space.used), it.shown})
		}
		return err
	}
	s.each(ctx, orHome(args), func(it item) error {
		if f.has("s") || !it.isDir {
			return measure(it)
		}
		children, err := it.children(ctx)
		s.eachOf(ctx, children, measure)
		return err
	})
	s.printTable(header, rows, false)
	return nil
}

func (s *shell) df(ctx context.Context, f flags, args []string) error {
	if len(args) == 0 {
		args = []string{"/"}
	}
	var rows [][]string
	s.each(ctx, args, onCluster(func(c *cluster, _ item) error {
		space, err := c.Space(ctx)
		if err == nil {
			share := math.Round(100 * float64(space.Used) / float64(space.Capacity))
			rows = append(rows, []string{c.uri(), f.sizeText(space.Capacity), f.sizeText(space.Used), f.sizeText(space.Remaining), fmt.Sprint(share, "%")})
		}
		return err
	}))
	s.printTable([]string{"Filesystem", "Size", "Used", "Available", "Use%"}, rows, true)
	return nil
}

// A countColumn is one column of count, aligned to the right.
type countColumn struct {
	title string
	width int
	text  func(summary) string
}

func (s *shell) count(ctx context.Context, f flags, args []string) error {
	if f.has("x") && (f.has("q") || f.has("u")) {
		s.printf("q or u option is given, the -x option is ignored.\n")
		delete(f, "x")
	}
	columns, err := countColumns(f)
	if err != nil {
		return err
	}
	if f.has("v") {
		for _, column := range columns {
			s.printf("%*s ", column.width, column.title)
		}
		s.printf("PATHNAME\n")
	}
	s.each(ctx, args, func(it item) error {
		total, err := countOf(ctx, f, it)
		if err != nil {
			return err
		}
		for _, column := range columns {
			s.printf("%*s ", column.width, column.text(total))
		}
		s.printf("%s\n", it.shown)
		return nil
	})
	return nil
}

// countOf asks for no more than the flags show.
func countOf(ctx context.Context, f flags, it item) (total summary, err error) {
	c, remote := it.fs.(*cluster)
	switch {
	case remote && countsByType(f):
		if total, err = c.typeQuotas(ctx, it.path); err != nil || !f.has("s") {
			return total, err
		}
	case remote && f.has("u") && !f.has("s"):
		return c.quotas(ctx, it.path)
	}
	byType := total.byStorageType
	if total, err = it.fs.summarize(ctx, it.path); f.has("x") {
		total = total.withoutSnapshots()
	}
	total.byStorageType = byType
	return total, err
}

func countsByType(f flags) bool { return f.has("t") && (f.has("q") || f.has("u")) }

func countColumns(f flags) (columns []countColumn, err error) {
	number := func(title string, width int, of func(summary) int64) {
		columns = append(columns, countColumn{title, width, func(t summary) string { return f.sizeText(of(t)) }})
	}
	byType := countsByType(f)
	if byType {
		if columns, err = storageTypeColumns(f); err != nil {
			return nil, err
		}
	} else if f.has("q") || f.has("u") {
		columns = append(quotaColumns(f, "QUOTA", 12, 15, func(t summary) allowance { return t.names }),
			quotaColumns(f, "SPACE_QUOTA", 15, 15, func(t summary) allowance { return t.space })...)
	}
	if !byType && !f.has("u") {
		number("DIR_COUNT", 12, func(t summary) int64 { return t.folders })
		number("FILE_COUNT", 12, func(t summary) int64 { return t.files })
		number("CONTENT_SIZE", 18, func(t summary) int64 { return t.bytes })
	}
	if f.has("e") {
		columns = append(columns, countColumn{"ERASURECODING_POLICY", 20, func(summary) string { return replicated }})
	}
	if f.has("s") {
		number("SNAPSHOT_LENGTH", 18, func(t summary) int64 { return t.inSnapshots.Size })
		number("SNAPSHOT_FILE_COUNT", 24, func(t summary) int64 { return t.inSnapshots.Files })
		number("SNAPSHOT_DIR_COUNT", 24, func(t summary) int64 { return t.inSnapshots.Folders })
		number("SNAPSHOT_SPACE_CONSUMED", 28, func(t summary) int64 { return t.inSnapshots.Space })
	}
	return columns, nil
}

func storageTypeColumns(f flags) (columns []countColumn, err error) {
	const withQuotas = "SSD DISK ARCHIVE PROVIDED NVDIMM"
	types := strings.Split(strings.ToUpper(f["t"]), ",")
	if types[0] == "" || types[0] == "ALL" {
		types = strings.Fields(withQuotas)
	}
	for _, name := range types {
		if !listed("RAM_DISK "+withQuotas, name) {
			return nil, misuse("%s is not a storage type", name)
		}
		columns = append(columns, quotaColumns(f, name+"_QUOTA", 14, 18, func(t summary) allowance {
			if set, ok := t.byStorageType[name]; ok {
				return set
			}
			return allowance{quota: -1}
		})...)
	}
	return columns, nil
}

// quotaColumns shows a quota, and what remains of it.
func quotaColumns(f flags, title string, width, restWidth int, of func(summary) allowance) []countColumn {
	text := func(a allowance, n int64, unlimited string) string {
		if a.quota < 0 {
			return unlimited
		}
		return f.sizeText(n)
	}
	return []countColumn{
		{title, width, func(t summary) string { return text(of(t), of(t).quota, "none") }},
		{"REM_" + title, restWidth, func(t summary) string { return text(of(t), of(t).quota-of(t).used, "inf") }},
	}
}
