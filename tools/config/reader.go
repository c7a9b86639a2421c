package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// reader reads typed settings and keeps their errors, so that a mapping is one struct literal and a last `r.err()`.
// A setting that is absent, blank or wrong gives its default.
type reader struct {
	*Config
	errs []error
}

func (c *Config) read() *reader { return &reader{Config: c} }

func (r *reader) err() error { return errors.Join(r.errs...) }

// reject records what is wrong with a setting.
func (r *reader) reject(key, format string, args ...any) {
	r.errs = append(r.errs, fmt.Errorf("setting %s: %s", key, fmt.Sprintf(format, args...)))
}

func (r *reader) note(key string, fallback any) {
	if r.observe == nil {
		return
	}
	switch fallback.(type) {
	case string, bool, int64, float64:
		r.observe(key, fmt.Sprint(fallback))
	default: // Go would not spell it as Hadoop does.
		r.observe(key, "")
	}
}

// given returns a setting's trimmed value, or "".
func (r *reader) given(key string) string {
	value, _, err := r.Get(key)
	if err != nil {
		r.errs = append(r.errs, err)
	}
	return strings.TrimSpace(value)
}

// parsed reads one setting of any type.
func parsed[T any](r *reader, key string, fallback T, parse func(string) (T, error)) T {
	r.note(key, fallback)
	text := r.given(key)
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		r.reject(key, "%q: %v", text, err)
		return fallback
	}
	return value
}

// text's fallback may hold variables.
func (r *reader) text(key, fallback string) string {
	r.note(key, fallback)
	if value := r.given(key); value != "" {
		return value
	}
	value, err := r.expand(fallback)
	if err != nil {
		r.reject(key, "%v", err)
	}
	return value
}

// choice returns one of choices, as it is spelt there; the first is the default.
func (r *reader) choice(key string, choices ...string) string {
	return parsed(r, key, choices[0], func(text string) (string, error) {
		at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if at < 0 {
			return "", fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		return choices[at], nil
	})
}

func (r *reader) boolean(key string, fallback bool) bool {
	return parsed(r, key, fallback, func(text string) (bool, error) {
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return false, errors.New("want true or false")
		}
		return strings.EqualFold(text, "true"), nil
	})
}

// integer reads a whole number that is not below least.
func (r *reader) integer(key string, fallback, least int) int {
	return int(parsed(r, key, int64(fallback), atLeast(int64(least), parseInteger)))
}

// size reads bytes, such as 4096 or 128m, that are not below least.
func (r *reader) size(key string, fallback, least int64) int64 {
	return parsed(r, key, fallback, atLeast(least, ParseSize))
}

func (r *reader) float(key string, fallback float64) float64 {
	return parsed(r, key, fallback, func(text string) (float64, error) {
		// Hadoop's own defaults have Java's suffix, as in 0.999f.
		value, err := strconv.ParseFloat(strings.TrimRight(text, "fFdD"), 64)
		if err != nil || math.IsNaN(value) {
			return 0, errors.New("want a number, such as 0.75")
		}
		return value, nil
	})
}

// duration reads a time, such as 30s; a bare number counts units. Zero and less pass, since they often mean "off".
func (r *reader) duration(key string, fallback, unit time.Duration) time.Duration {
	r.note(key, int64(fallback/unit))
	return parsed(r, key, fallback, func(text string) (time.Duration, error) { return parseDuration(text, unit) })
}

// period is a duration that must be above zero.
func (r *reader) period(key string, fallback, unit time.Duration) time.Duration {
	value := r.duration(key, fallback, unit)
	if value <= 0 {
		r.reject(key, "%v: want a time above zero", value)
		return fallback
	}
	return value
}

// list reads values separated by commas or line breaks.
func (r *reader) list(key, fallback string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(r.text(key, fallback), func(c rune) bool { return c == ',' || c == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// folders reads a list of local folders, each a path or a file: URI. It drops a leading storage type, such as [SSD], and
// leaves out a qjournal:// address, which journalURI reads.
func (r *reader) folders(key, fallback string) []string {
	var folders []string
	for _, item := range r.list(key, fallback) {
		if strings.HasPrefix(item, journalScheme) {
			continue
		}
		switch folder, err := localPath(storageType.ReplaceAllString(item, "")); {
		case err != nil:
			r.reject(key, "%q: %v", item, err)
		case slices.Contains(folders, folder):
			r.reject(key, "%s is listed twice", folder)
		default:
			folders = append(folders, folder)
		}
	}
	return folders
}

// address reads HOST:PORT. A bare host takes the fallback's port.
func (r *reader) address(key, fallback string) string {
	return parsed(r, key, fallback, func(text string) (string, error) { return parseAddress(text, portOf(fallback)) })
}

// bound returns address with its host replaced by the one under key, such as dfs.namenode.rpc-bind-host, if that is set.
func (r *reader) bound(key, address string) string {
	if host := r.text(key, ""); host != "" {
		return withHost(address, host)
	}
	return address
}

// prefixed returns every setting whose key starts with prefix, by the rest of its key.
func (r *reader) prefixed(prefix string) map[string]string {
	found := map[string]string{}
	for key := range r.values {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = r.given(key)
		}
	}
	return found
}
