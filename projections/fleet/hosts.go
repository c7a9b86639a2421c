package fleet

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/blocks/event"
)

// hosts are the operator's lists of DataNodes.
type hosts struct{ include, exclude hostList }

// hostList holds names and addresses, each with a transfer port, or with 0 for any.
type hostList map[listedHost]bool

type listedHost struct {
	name string
	port uint16
}

func (h hosts) admits(a event.Address) bool { return len(h.include) == 0 || h.include.has(a) }

func (l hostList) has(a event.Address) bool {
	name := strings.ToLower(a.Hostname)
	return l[listedHost{a.IP, 0}] || l[listedHost{a.IP, a.TransferPort}] || l[listedHost{name, 0}] || l[listedHost{name, a.TransferPort}]
}

func readHosts(ctx context.Context, include, exclude string) (h hosts, err error) {
	if h.include, err = readHostList(ctx, include); err != nil {
		return h, err
	}
	h.exclude, err = readHostList(ctx, exclude)
	return h, err
}

// readHostList reads entries of the form HOST or HOST:PORT.
func readHostList(ctx context.Context, file string) (hostList, error) {
	list := hostList{}
	err := eachLine(file, func(words []string) error {
		for _, word := range words {
			entry, err := parseHost(word)
			if err != nil {
				return err
			}
			list[entry] = true
			// A name that does not resolve still matches a DataNode that calls itself so.
			addresses, _ := net.DefaultResolver.LookupHost(ctx, entry.name)
			for _, address := range addresses {
				list[listedHost{address, entry.port}] = true
			}
		}
		return nil
	})
	return list, err
}

func parseHost(word string) (listedHost, error) {
	if ip := net.ParseIP(strings.Trim(word, "[]")); ip != nil {
		return listedHost{name: ip.String()}, nil
	}
	name, port, err := word, "0", error(nil)
	if strings.Contains(word, ":") {
		name, port, err = net.SplitHostPort(word)
	}
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || name == "" || strings.ContainsAny(name, `{}[]<>",/`) {
		return listedHost{}, fmt.Errorf("%q is not HOST or HOST:PORT", word)
	}
	return listedHost{strings.ToLower(name), uint16(number)}, nil
}

// eachLine visits the words of each line that has any before a #. No file name means no lines.
func eachLine(file string, visit func(words []string) error) error {
	if file == "" {
		return nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			if err := visit(words); err != nil {
				return fmt.Errorf("%s, line %d: %w", file, i+1, err)
			}
		}
	}
	return nil
}
