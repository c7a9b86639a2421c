package dfs

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// sizeText spells a number for a command whose -h asks for binary prefixes.
func (f flags) sizeText(n int64) string {
	if f.has("h") {
		return SizeText(n, 1)
	}
	return strconv.FormatInt(n, 10)
}

// SizeText spells a number as Hadoop's commands do: "512", "1 K", "1.50 K".
func SizeText(n int64, decimals int) string {
	if -1024 < n && n < 1024 {
		return strconv.FormatInt(n, 10)
	}
	const prefixes = " KMGTPE"
	// Java rounds a half up, where Go's formatting would round it to even.
	round := func(x float64) float64 { return math.Round(x*math.Pow10(decimals)) / math.Pow10(decimals) }
	size, power := float64(n), 0
	for ; math.Abs(round(size)) >= 1024; power++ {
		size /= 1024
	}
	if unit := int64(1) << (10 * power); n%unit == 0 {
		return fmt.Sprintf("%d %c", n/unit, prefixes[power])
	}
	return fmt.Sprintf("%.*f %c", decimals, round(size), prefixes[power])
}

// printTable aligns the rows under an optional header; the columns after the first go to the right if asked.
func (s *shell) printTable(header []string, rows [][]string, alignRight bool) {
	if len(rows) == 0 {
		return
	}
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			if alignRight && i > 0 {
				row[i] = fmt.Sprintf("%*s", widths[i], cell)
			} else if i < len(row)-1 {
				row[i] = fmt.Sprintf("%-*s", widths[i], cell)
			}
		}
		s.printf("%s\n", strings.Join(row, "  "))
	}
}

// Printable replaces what a terminal would not show as text.
func Printable(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return '?'
	}, name)
}
