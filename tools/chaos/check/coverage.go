package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
)

// observerList stands for a List by a client of the observer.
const observerList history.Op = "observer-list"

var mustSucceed = []history.Op{
	history.Touch, history.Rename, history.Delete, history.List, observerList,
	history.Append, history.Truncate, history.Hflush, history.Hsync, history.Close, history.Recover, history.Read,
}

// coverage counts what the checks have had to judge. A call that fails breaks no promise, so a cluster that failed all
// calls of one kind would pass every other check.
type coverage struct {
	done                     map[string]map[history.Op]int // By the clients' language, which starts their names.
	calls, inDoubt, replicas int
}

func (c *coverage) add(h *history.History) {
	if c.done == nil {
		c.done = map[string]map[history.Op]int{}
	}
	calls, _, inDoubt := h.Count()
	c.calls, c.inDoubt = c.calls+calls, c.inDoubt+inDoubt
	for _, call := range h.Calls {
		language, _, _ := strings.Cut(call.Client, "-")
		if c.done[language] == nil {
			c.done[language] = map[history.Op]int{}
		}
		if call.Observer && call.Op == history.List {
			call.Op = observerList
		}
		if call.Outcome == history.Done {
			c.done[language][call.Op]++
		}
	}
}

// Coverage describes the calls of all rounds so far, and fails if one kind has never succeeded.
func (c *Checker) Coverage() (summary string, err error) {
	summary = fmt.Sprintf("%d calls, %d of them in doubt; %d replicas read alone", c.coverage.calls, c.coverage.inDoubt, c.coverage.replicas)
	for _, language := range sortedKeys(c.coverage.done) {
		summary += "\ndone by " + language + " clients:"
		for _, op := range mustSucceed {
			count := c.coverage.done[language][op]
			if summary += fmt.Sprintf(" %s %d", op, count); count == 0 {
				err = errors.Join(err, fmt.Errorf("no %s of a %s client has succeeded", op, language))
			}
		}
	}
	return summary, err
}
