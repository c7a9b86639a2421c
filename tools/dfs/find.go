package dfs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/tools/dfs/internal/glob"
)

// A term is one test or action of find. The only operator is "and", so an expression is a list.
type term func(item) bool

func (s *shell) find(ctx context.Context, _ flags, args []string) error {
	start := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if start < 0 {
		start = len(args)
	}
	terms, err := s.parseTerms(args[start:])
	if err != nil {
		return err
	}
	s.walk(ctx, orHome(args[:start]), true, func(it item) error {
		for _, holds := range terms {
			if !holds(it) {
				break
			}
		}
		return nil
	})
	return nil
}

func (s *shell) parseTerms(words []string) (terms []term, err error) {
	printer := func(end string) term {
		return func(it item) bool { s.printf("%s%s", it.shown, end); return true }
	}
	prints := false
	for i := 0; i < len(words); i++ {
		switch word := words[i]; word {
		case "-a", "-and", "(", ")":
		case "-print":
			terms, prints = append(terms, printer("\n")), true
		case "-print0":
			terms, prints = append(terms, printer("\x00")), true
		case "-name", "-iname":
			if i++; i == len(words) {
				return nil, misuse("%s needs a pattern", word)
			}
			named, err := nameTerm(words[i], word == "-iname")
			if err != nil {
				return nil, err
			}
			terms = append(terms, named)
		default:
			return nil, fmt.Errorf("Unexpected argument: %s", word)
		}
	}
	if !prints {
		terms = append(terms, printer("\n"))
	}
	return terms, nil
}

func nameTerm(pattern string, ignoreCase bool) (term, error) {
	fold := func(name string) string { return name }
	if ignoreCase {
		fold = strings.ToLower
	}
	patterns, err := glob.Expand(fold(pattern))
	return func(it item) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, fold(it.name)) })
	}, err
}
