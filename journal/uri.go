package journal

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

const (
	scheme      = "qjournal://"
	defaultPort = "8485"
)

// URI names a log and the members that hold it.
type URI struct {
	Members []string // Each is host:port.
	Name    string
}

// ParseURI reads qjournal://a:8485;b:8485;c:8485/name. A missing port is 8485.
func ParseURI(text string) (URI, error) {
	uri, err := parseURI(text)
	if err != nil {
		return URI{}, fmt.Errorf("bad journal address %q: %w", text, err)
	}
	return uri, nil
}

func parseURI(text string) (URI, error) {
	rest, hasScheme := strings.CutPrefix(text, scheme)
	members, name, hasName := strings.Cut(rest, "/")
	if !hasScheme || !hasName {
		return URI{}, fmt.Errorf("want %shost:port;host:port;host:port/name", scheme)
	}
	if err := protocol.CheckName("log", name); err != nil {
		return URI{}, err
	}
	uri := URI{Name: name}
	for member := range strings.SplitSeq(members, ";") {
		member = strings.TrimSpace(member)
		if !strings.Contains(member, ":") || strings.HasSuffix(member, "]") {
			member += ":" + defaultPort
		}
		host, port, err := net.SplitHostPort(member)
		number, portErr := strconv.ParseUint(port, 10, 16)
		if err != nil || portErr != nil || number == 0 || host == "" || strings.ContainsAny(host, ",@?# ") {
			return URI{}, fmt.Errorf("%q is not host:port", member)
		}
		if slices.Contains(uri.Members, member) {
			return URI{}, fmt.Errorf("%s is listed twice", member)
		}
		uri.Members = append(uri.Members, member)
	}
	if len(uri.Members) > protocol.MaxMembers {
		return URI{}, fmt.Errorf("more than %d members", protocol.MaxMembers)
	}
	return uri, nil
}

func (u URI) String() string { return scheme + strings.Join(u.Members, ";") + "/" + u.Name }
