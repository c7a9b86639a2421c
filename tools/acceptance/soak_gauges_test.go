package acceptance

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

// A gauge is one resource of a daemon.
type gauge struct {
	name string
	// noise is the rise that is no trend however small the figure is: a few connections, or one segment more.
	noise float64
	read  func(context.Context, *watchedDaemon) (float64, error)
}

var gauges = []gauge{
	{"resident MB", 4, func(_ context.Context, d *watchedDaemon) (float64, error) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.pid))
		return figure(`RssAnon:\s+(\d+)`, status, 1e3, err)
	}},
	{"live heap MB", 1, func(ctx context.Context, d *watchedDaemon) (float64, error) {
		page, err := d.profile(ctx, "heap?gc=1&debug=1")
		return figure(`# HeapAlloc = (\d+)`, page, 1e6, err)
	}},
	{"goroutines", 30, func(ctx context.Context, d *watchedDaemon) (float64, error) {
		page, err := d.profile(ctx, "goroutine?debug=1")
		return figure(`total (\d+)`, page, 1, err)
	}},
	{"descriptors", 20, func(_ context.Context, d *watchedDaemon) (float64, error) {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", d.pid))
		return float64(len(open)), err
	}},
	{"disk MB", 2, func(_ context.Context, d *watchedDaemon) (megabytes float64, err error) {
		err = filepath.WalkDir(d.dir, func(_ string, entry fs.DirEntry, _ error) error {
			if entry == nil {
				return fs.ErrNotExist
			}
			if info, err := entry.Info(); err == nil { // Files go while it walks.
				megabytes += float64(info.Size()) / 1e6
			}
			return nil
		})
		return megabytes, err
	}},
}

func figure(pattern string, text []byte, unit float64, err error) (float64, error) {
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if err != nil || match == nil {
		return 0, fmt.Errorf("no %s: %w", pattern, err)
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	return value / unit, err
}

type watchedDaemon struct {
	name, dir, http string
	pid             int
	samples         map[string][]float64
}

func (d *watchedDaemon) profile(ctx context.Context, which string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+d.http+"/debug/pprof/"+which, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (d *watchedDaemon) sample(ctx context.Context) error {
	if d.samples == nil {
		d.samples = map[string][]float64{}
	}
	for _, g := range gauges {
		value, err := g.read(ctx, d)
		if err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		d.samples[g.name] = append(d.samples[g.name], value)
	}
	return nil
}

func (d *watchedDaemon) requireLevel(t *testing.T) {
	for _, g := range gauges {
		peaks, level := levelsOff(d.samples[g.name], g.noise)
		if t.Logf("%-5s %-13s %7.1f", d.name, g.name, peaks); !level {
			t.Errorf("%s: %s still grows", d.name, g.name)
		}
	}
}

// levelsOff compares the peak of the last quarter with those before it. Steady growth from zero would add a third.
func levelsOff(samples []float64, noise float64) (peaks []float64, level bool) {
	for quarter := range slices.Chunk(samples, len(samples)/4) {
		peaks = append(peaks, slices.Max(quarter))
	}
	earlier := slices.Max(peaks[:3])
	return peaks, peaks[3] <= earlier+max(noise, earlier/20)
}

func TestTheSoakTellsALeakFromASawtooth(t *testing.T) {
	var sawtooth, leak []float64
	for i := range soakSamples {
		sawtooth, leak = append(sawtooth, float64(min(i, 40)+i%20)), append(leak, float64(100+i/3+i%20))
	}
	if _, level := levelsOff(sawtooth, 1); !level {
		t.Error("a sawtooth counts as growth")
	}
	if _, level := levelsOff(leak, 1); level {
		t.Error("a leak counts as level")
	}
}
