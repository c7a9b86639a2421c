package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	storageType = regexp.MustCompile(`^\[\w+\]\s*`)
	uriScheme   = regexp.MustCompile(`^\w{2,}:/`) // One letter is a Windows drive.
	driveInURI  = regexp.MustCompile(`^/([A-Za-z]:/)`)

	timeUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
	sizeUnits = map[string]int64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "p": 1 << 50, "e": 1 << 60}
)

// parseInteger reads decimal or 0x hexadecimal. A leading zero does not mean octal, as it would for Go.
func parseInteger(text string) (int64, error) {
	base := 10
	if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(text, "-")), "0x") {
		base = 0
	}
	value, err := strconv.ParseInt(text, base, 64)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return value, nil
}

func atLeast(least int64, parse func(string) (int64, error)) func(string) (int64, error) {
	return func(text string) (int64, error) {
		value, err := parse(text)
		if err == nil && value < least {
			err = fmt.Errorf("want at least %d", least)
		}
		return value, err
	}
}

// scaled reads a whole number and multiplies it by the unit that its suffix names.
func scaled[T ~int64](text string, unitOf func(suffix string) T) (T, bool) {
	text = strings.ToLower(text)
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	count, err := strconv.ParseInt(digits, 10, 64)
	unit := unitOf(text[len(digits):])
	if err != nil || unit == 0 || T(count) > math.MaxInt64/unit || T(count) < math.MinInt64/unit {
		return 0, false
	}
	return T(count) * unit, true
}

// ParseSize reads a number of bytes with one of Hadoop's binary suffixes, such as 128m.
func ParseSize(text string) (int64, error) {
	size, ok := scaled(text, func(suffix string) int64 { return sizeUnits[suffix] })
	if !ok {
		return 0, errors.New("want a whole number of bytes below 8e, with k, m, g, t, p or e if you like, such as 128m")
	}
	return size, nil
}

func parseDuration(text string, bare time.Duration) (time.Duration, error) {
	duration, ok := scaled(text, func(suffix string) time.Duration {
		if suffix == "" {
			return bare
		}
		return timeUnits[suffix]
	})
	if !ok {
		return 0, errors.New("want a whole number with ns, us, ms, s, m, h or d, such as 30s, and under 292 years")
	}
	return duration, nil
}

// localPath reads a path or a file: URI.
func localPath(text string) (string, error) {
	if uriScheme.MatchString(text) {
		uri, err := url.Parse(text)
		if err != nil || uri.Scheme != "file" || (uri.Host != "" && uri.Host != "localhost") || strings.ContainsAny(text, "?#") {
			return "", errors.New("want a local path, such as /data or file:///data")
		}
		text = driveInURI.ReplaceAllString(uri.Path, "$1")
	}
	if text == "" {
		return "", errors.New("the path is empty")
	}
	return filepath.Clean(filepath.FromSlash(text)), nil
}

// parseAddress reads HOST, HOST:PORT or a URI, as Hadoop does.
func parseAddress(text, defaultPort string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "hdfs://" + text
	}
	uri, err := url.Parse(text)
	if err != nil || uri.Hostname() == "" {
		return "", errors.New("want HOST:PORT")
	}
	port := uri.Port()
	if port == "" {
		port = defaultPort
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", errors.New("want HOST:PORT, with a port from 0 to 65535")
	}
	return net.JoinHostPort(uri.Hostname(), port), nil
}

// hostOf and portOf split an address that parseAddress has checked.
func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }
func portOf(address string) string { return (&url.URL{Host: address}).Port() }

func withHost(address, host string) string { return net.JoinHostPort(host, portOf(address)) }
