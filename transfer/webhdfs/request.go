package webhdfs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// A Request is a call on one path. Reading a parameter that is wrong gives its default, and sets Err, which an
// operation checks before it acts.
type Request struct {
	*http.Request
	Op, Path string
	Caller   netip.Addr
	// User is whom the call is for, and RealUser, if not empty, who makes it on their behalf.
	User, RealUser string
	// Query has its names in lower case.
	Query url.Values

	err error
}

func newRequest(raw *http.Request, staticUser string) (*Request, error) {
	// The path is decoded once, and its + is literal. A semicolon in the query is literal too.
	given, err := url.ParseQuery(strings.ReplaceAll(raw.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, ipc.Errorf(wire.IllegalArgumentException, "Invalid query: %v", err)
	}
	r := &Request{Request: raw, Path: path.Clean("/" + strings.TrimPrefix(raw.URL.Path, Prefix)), Caller: port.Caller(raw), Query: url.Values{}}
	if slices.Contains(strings.Split(raw.URL.Path, "/"), "..") {
		return nil, ipc.Errorf(wire.InvalidPathException, "Invalid path name %s", raw.URL.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		r.Query[strings.ToLower(name)] = append(r.Query[strings.ToLower(name)], given[name]...)
	}
	r.Op, r.User = strings.ToUpper(r.Text("op")), cmp.Or(r.Text("user.name"), staticUser)
	if doAs := r.Text("doas"); doAs != "" {
		r.User, r.RealUser = doAs, r.User
	}
	return r, nil
}

// Err is the first wrong parameter.
func (r *Request) Err() error { return r.err }

// CallerContext lets the NameNode record where the call came from, as its own connection does not show that.
func (r *Request) CallerContext() string { return "clientIp:" + r.Caller.String() }

// Text gives a parameter, or "".
func (r *Request) Text(name string) string { return r.Query.Get(name) }

// Required gives a parameter that must not be empty.
func (r *Request) Required(name string) string {
	if r.Text(name) == "" && r.err == nil {
		r.err = ipc.Errorf(wire.IllegalArgumentException, "Required param %s for op: %s is null or empty", name, r.Op)
	}
	return r.Text(name)
}

// Param reads a parameter of any type.
func Param[T any](r *Request, name string, fallback T, parse func(string) (T, error)) T {
	text := r.Text(name)
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err == nil {
		return value
	}
	if r.err == nil {
		r.err = ipc.Errorf(wire.IllegalArgumentException, "Invalid value for webhdfs parameter %q: %v", name, err)
	}
	return fallback
}

func (r *Request) number(name string, fallback int64, base int, least, most int64) int64 {
	return Param(r, name, fallback, func(text string) (int64, error) {
		if text == "null" { // How Java's client spells an absent number.
			return fallback, nil
		}
		n, err := strconv.ParseInt(text, base, 64)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q: want a number from %s to %s", text, strconv.FormatInt(least, base), strconv.FormatInt(most, base))
		}
		return n, nil
	})
}

// Int reads a number that is not below least.
func (r *Request) Int(name string, fallback, least int64) int64 {
	return r.number(name, fallback, 10, least, math.MaxInt64)
}

// Replication is 0 if the request leaves it to the server.
func (r *Request) Replication() int { return int(r.number("replication", 0, 10, 1, math.MaxInt16)) }

// Bool reads true or false.
func (r *Request) Bool(name string, fallback bool) bool {
	return Param(r, name, fallback, func(text string) (bool, error) {
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return false, errors.New("want true or false")
		}
		return strings.EqualFold(text, "true"), nil
	})
}

// Flags reads a list of some of the known words, which are in upper case.
func (r *Request) Flags(name string, known ...string) map[string]bool {
	return Param(r, name, nil, func(text string) (map[string]bool, error) {
		flags := map[string]bool{}
		for flag := range strings.SplitSeq(strings.ToUpper(text), ",") {
			if flag = strings.TrimSpace(flag); !slices.Contains(known, flag) {
				return nil, fmt.Errorf("%q: want some of %s", flag, strings.Join(known, ", "))
			}
			flags[flag] = true
		}
		return flags, nil
	})
}

// Permission reads what a new path gets, and what it would have got without the caller's umask, which counts under a
// default ACL. The server applies no umask of its own.
func (r *Request) Permission(fallback client.Perm) (masked, unmasked client.Perm) {
	masked = client.Perm(r.number("permission", int64(fallback), 8, 0, 0o1777))
	return masked, client.Perm(r.number("unmaskedpermission", int64(masked), 8, 0, 0o1777))
}
