package audit

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
)

const (
	// flushDelay is how long a line may wait in memory.
	flushDelay = 100 * time.Millisecond
	// maxWaitingBytes bounds the lines behind a slow disk. Further ones are dropped and counted, so that no call waits.
	maxWaitingBytes = 16 << 20
)

// Call is a read, or a call that was refused.
type Call struct {
	Allowed       bool
	User, Address string
	RealUser      string // The proxy user, if any.
	Command       string
	Source, Dest  string
	Context       string
}

// Log writes calls to a file in the format of Apache's audit log. It opens the file anew for each write, so the file
// may be renamed to rotate it.
type Log struct {
	path   string
	clock  clock.Clock
	logger *slog.Logger

	writing sync.Mutex
	mu      sync.Mutex
	waiting []byte
	dropped int
}

// OpenLog checks that the file can be written.
func OpenLog(path string, c clock.Clock, logger *slog.Logger) (*Log, error) {
	l := &Log{path: path, clock: c, logger: logger}
	if err := l.append(nil); err != nil {
		return nil, fmt.Errorf("the audit log: %w", err)
	}
	return l, nil
}

// Record does not wait for the disk.
func (l *Log) Record(c Call) {
	line := l.clock.Now().AppendFormat(make([]byte, 0, 256), "2006-01-02 15:04:05,000")
	line = fmt.Appendf(line, " INFO FSNamesystem.audit: allowed=%t\tugi=", c.Allowed)
	if c.RealUser != "" {
		line = append(appendEscaped(line, c.User), " (auth:PROXY) via "...)
	}
	line = append(appendEscaped(line, cmp.Or(c.RealUser, c.User)), " (auth:SIMPLE)\tip=/"+c.Address+"\tcmd="+c.Command+"\tsrc="...)
	line = append(appendEscaped(line, cmp.Or(c.Source, "null")), "\tdst="...)
	line = append(appendEscaped(line, cmp.Or(c.Dest, "null")), "\tperm=null\tproto=rpc"...)
	if c.Context != "" {
		line = appendEscaped(append(line, "\tcallerContext="...), c.Context)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 {
		l.clock.AfterFunc(flushDelay, l.Flush)
	}
	if len(l.waiting) > maxWaitingBytes {
		l.dropped++
		return
	}
	l.waiting = append(append(l.waiting, line...), '\n')
}

// appendEscaped keeps to printable ASCII, with Java's escapes for the rest.
func appendEscaped(line []byte, text string) []byte {
	for _, r := range text {
		switch at := strings.IndexRune("\"\\\b\n\t\f\r", r); {
		case at >= 0:
			line = append(line, '\\', `"\bntfr`[at])
		case r < ' ' || r > '~':
			line = appendEscape(line, r)
		default:
			line = append(line, byte(r))
		}
	}
	return line
}

// Flush writes what is waiting. Call it last of all.
func (l *Log) Flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	lines, dropped := l.waiting, l.dropped
	l.waiting, l.dropped = nil, 0
	l.mu.Unlock()
	if len(lines) == 0 {
		return
	}
	if err := l.append(lines); err != nil {
		l.logger.Error("lines of the audit log are lost", "bytes", len(lines), "error", err)
	}
	if dropped > 0 {
		l.logger.Error("lines of the audit log are lost, because its disk is too slow", "lines", dropped)
	}
}

func (l *Log) append(lines []byte) error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}
