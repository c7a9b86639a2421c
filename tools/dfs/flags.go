package dfs

import (
	"math"
	"slices"
	"strings"
)

// many is an upper bound on operands that is no bound.
const many = math.MaxInt

// flags holds the options that a command was given, by name without the dash.
type flags map[string]string

func (f flags) has(name string) bool {
	_, given := f[name]
	return given
}

// A syntax says what a command accepts. Options end at the first operand, or at "--".
type syntax struct {
	switches    string // Options without a value, separated by spaces.
	valued      string // Options that take the next word, unless that is an option or a needed operand.
	anywhere    string // Options that always take the next word, and may follow operands.
	glued       string // An option whose value, if any, is in the same word, as in cp -ptx.
	dashOperand bool   // An unknown option is an operand, as in chmod -w.
	least, most int
}

func (s syntax) parse(args []string) (flags, []string, error) {
	given := flags{}
	args, err := s.takeAnywhere(given, args)
	if err != nil {
		return nil, nil, err
	}
	var operands []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "-" {
		word, name := args[0], args[0][1:]
		if args = args[1:]; word == "--" {
			break
		}
		switch {
		case listed(s.switches, name):
			given[name] = ""
		case listed(s.valued, name):
			given[name] = ""
			if len(args) > s.least && !strings.HasPrefix(args[0], "-") {
				given[name], args = args[0], args[1:]
			}
		case s.glued != "" && strings.HasPrefix(name, s.glued):
			given[s.glued] = name[len(s.glued):]
		case s.dashOperand:
			operands = append(operands, word)
		default:
			return nil, nil, misuse("Illegal option %s", word)
		}
	}
	operands = append(operands, args...)
	if len(operands) < s.least {
		return nil, nil, misuse("Not enough arguments: expected %d but got %d", s.least, len(operands))
	}
	if len(operands) > s.most {
		return nil, nil, misuse("Too many arguments: expected %d but got %d", s.most, len(operands))
	}
	return given, operands, nil
}

func (s syntax) takeAnywhere(given flags, args []string) (rest []string, err error) {
	for i := 0; i < len(args); i++ {
		name, isOption := strings.CutPrefix(args[i], "-")
		switch {
		case args[i] == "--":
			return append(rest, args[i:]...), nil
		case !isOption || !listed(s.anywhere, name):
			rest = append(rest, args[i])
		case i+1 == len(args):
			return nil, misuse("option %s requires 1 argument.", args[i])
		default:
			i++
			given[name] = args[i]
		}
	}
	return rest, nil
}

func listed(names, name string) bool { return slices.Contains(strings.Fields(names), name) }
