package dfs

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// A mode is the nine permission bits and the sticky bit, as chmod numbers them.
type mode uint16

const sticky mode = 0o1000

func (m mode) String() string { return client.Perm(m).Symbolic() }

// A modeChange gives a file's new mode.
type modeChange func(old mode, isDir bool) mode

var (
	octalMode  = regexp.MustCompile(`^\+?([01]?[0-7]{3})$`)
	modeClause = regexp.MustCompile(`^([ugoa]*)[+=-]*([+=-])([rwxXt]+)$`)
)

func parseModeChange(text string) (modeChange, error) {
	if match := octalMode.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		bits, err := strconv.ParseUint(match[1], 8, 16)
		return func(mode, bool) mode { return mode(bits) }, err
	}
	var clauses [][]string
	for clause := range strings.SplitSeq(strings.TrimRight(text, ", "), ",") {
		match := modeClause.FindStringSubmatch(strings.TrimSpace(clause))
		if match == nil {
			return nil, misuse("chmod : mode '%s' does not match the expected pattern.", text)
		}
		clauses = append(clauses, match)
	}
	return func(old mode, isDir bool) mode {
		// Unlike POSIX chmod, Hadoop applies only the last clause that names each class.
		changed := old
		for _, clause := range clauses {
			who, bits := modeClasses(clause[1]), modeBits(clause[3], isDir || old&0o111 != 0)
			switch clause[2] {
			case "+":
				bits |= old
			case "-":
				bits = old &^ bits
			}
			changed = changed&^who | bits&who
		}
		return changed
	}, nil
}

func modeClasses(letters string) (who mode) {
	for _, letter := range letters {
		who |= map[rune]mode{'u': 0o700, 'g': 0o070, 'o': sticky | 0o007}[letter]
	}
	if who == 0 {
		return sticky | 0o777
	}
	return who
}

func modeBits(letters string, searchable bool) (bits mode) {
	for _, letter := range letters {
		if letter == 'X' && searchable {
			letter = 'x'
		}
		bits |= map[rune]mode{'r': 0o444, 'w': 0o222, 'x': 0o111, 't': sticky}[letter]
	}
	return bits
}
