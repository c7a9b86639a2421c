package dfs

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tuskfs/tuskfs/tools/cli"
)

const redrawInterval = 100 * time.Millisecond

// A progress is a bar of the bytes copied among those found so far. It shows only on a terminal.
type progress struct{ bar *progressbar.ProgressBar }

func newProgress(stderr io.Writer, label string) progress {
	if !cli.IsTerminal(stderr) {
		return progress{}
	}
	// One byte more than there is keeps the bar from finishing while files are still being found.
	return progress{progressbar.NewOptions64(1, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription(label),
		progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(redrawInterval), progressbar.OptionSetWidth(20))}
}

func (p progress) expect(bytes int64) {
	if p.bar != nil {
		p.bar.AddMax64(bytes)
	}
}

// Write counts bytes. It cannot fail: a file that has grown overruns the bar, and is still copied.
func (p progress) Write(data []byte) (int, error) {
	if p.bar != nil {
		_ = p.bar.Add(len(data))
	}
	return len(data), nil
}

func (p progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
