// Package glob reads Hadoop's file patterns: *, ?, [a-z], [!a-z] or [^a-z], {one,two} and \ to escape.
package glob

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// maxAlternatives bounds what the braces of one pattern expand to.
const maxAlternatives = 100_000

// Expand gives the brace-free patterns that together match what pattern does.
func Expand(pattern string) ([]string, error) {
	var flat []string
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		choices, err := expandFirst(next)
		if err == nil && len(flat)+len(pending)+len(choices) > maxAlternatives {
			err = fmt.Errorf("more than %d alternatives", maxAlternatives)
		}
		if err != nil {
			return nil, fmt.Errorf("Illegal file pattern: %w: `%s'", err, pattern)
		}
		if choices == nil {
			flat = append(flat, next)
		}
		pending = append(pending, choices...)
	}
	return flat, nil
}

// expandFirst opens the first group of braces. It gives nil for a valid pattern that has none.
func expandFirst(pattern string) ([]string, error) {
	var cuts []int
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			return choose(pattern, append(cuts, i)), nil
		}
	}
	if depth > 0 {
		return nil, errors.New("unclosed group")
	}
	_, err := path.Match(goSyntax(pattern), "")
	return nil, err
}

// choose opens the group whose braces and commas are at cuts. A group without a slash chooses among a folder's
// entries, so the empty choice of /data/{a,} must not come to mean /data.
func choose(pattern string, cuts []int) []string {
	first, last := cuts[0], cuts[len(cuts)-1]
	before, after := pattern[:first], pattern[last+1:]
	_, nameStart := path.Split(before)
	nameEnd, _, _ := strings.Cut(after, "/")
	spansFolders := strings.Contains(pattern[first:last], "/")
	choices := []string{}
	for n, cut := range cuts[1:] {
		choice := pattern[cuts[n]+1 : cut]
		name, plain := Literal(nameStart + choice + nameEnd)
		if spansFolders || !plain || name != "" && name != "." && name != ".." {
			choices = append(choices, before+choice+after)
		}
	}
	return choices
}

// Match reports whether name fits a pattern that Expand gave.
func Match(pattern, name string) bool {
	matched, err := path.Match(goSyntax(pattern), name)
	return err == nil && matched
}

// goSyntax rewrites what path.Match spells otherwise: [!a], and a dash at either end of a class.
func goSyntax(pattern string) string {
	var out strings.Builder
	members := -1 // Where the open class's members start.
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			out.WriteString(pattern[i : i+2])
			i++
		case c == '[' && members < 0:
			out.WriteByte(c)
			if strings.HasPrefix(pattern[i:], "[!") || strings.HasPrefix(pattern[i:], "[^") {
				out.WriteByte('^')
				i++
			}
			members = i + 1
		case c == '-' && members >= 0 && (i == members || strings.HasPrefix(pattern[i:], "-]")):
			out.WriteString(`\-`)
		case c == ']':
			members = -1
			out.WriteByte(c)
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// Literal gives the one name that a pattern stands for, or false if it has a wildcard or braces.
func Literal(pattern string) (string, bool) {
	var name strings.Builder
	for i := 0; i < len(pattern); i++ {
		if strings.IndexByte("*?[{", pattern[i]) >= 0 {
			return "", false
		}
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		name.WriteByte(pattern[i])
	}
	return name.String(), true
}
