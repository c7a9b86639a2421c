package admin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
)

const fsckHelp = `tuskfs fsck [PATH] [-files [-blocks [-locations | -racks]]] [-openforwrite] [-move | -delete]
tuskfs fsck [PATH] -list-corruptfileblocks
    -files -blocks -locations -racks   list the files, their blocks, and where the replicas are
    -openforwrite                      include files that have a writer
    -move                              copy what is left of corrupt files to /lost+found
    -delete                            delete corrupt files
    -list-corruptfileblocks            list only the blocks that have no good replica
The exit status is 0 if the path is healthy, and 1 if it is corrupt.`

// maxReportLine allows for a long path and the locations of a block with many replicas.
const maxReportLine = 1 << 20

var fsckFlags = strings.Fields(`-move -delete -files -openforwrite -blocks -locations -racks -replicaDetails -upgradedomains
	-storagepolicies -showprogress -list-corruptfileblocks -includeSnapshots -maintenance -replicate`)

func fsck(ctx context.Context, env *cli.Env, args []string) error {
	s := &session{Env: env}
	defer s.close()
	err := runFsck(ctx, s, args)
	if _, said := errors.AsType[cli.Exit](err); said || err == nil {
		return err
	}
	s.warnf("fsck: %s\n", dfs.Describe(err))
	if _, misused := errors.AsType[usageError](err); misused {
		s.warnf("Usage:\n%s\n", fsckHelp)
	}
	return failure
}

func runFsck(ctx context.Context, s *session, args []string) error {
	query := url.Values{}
	var paths []string
	for _, arg := range args {
		switch {
		case arg == "-includeSnapshots":
			query.Set(arg[1:], "1")
		case slices.Contains(fsckFlags, arg):
			query.Set(strings.ToLower(strings.ReplaceAll(arg, "-", "")), "1")
		case strings.HasPrefix(arg, "-"):
			return misuse("Illegal option '%s'", arg)
		default:
			paths = append(paths, arg)
		}
	}
	switch {
	case len(args) == 0:
		return misuse("name a path, such as /")
	case len(paths) > 1:
		return misuse("can only operate on one path at a time '%s'", paths[1])
	case len(paths) == 0:
		paths = []string{"/"}
	}
	path, err := s.connectTo(paths[0])
	if err != nil {
		return err
	}
	active, err := s.active(ctx)
	if err != nil {
		return err
	}
	query.Set("ugi", s.client.User())
	query.Set("path", path)
	web, err := s.Config.HTTPClient()
	if err != nil {
		return err
	}
	check := web.URL(active.HTTP, "/fsck?"+query.Encode())
	s.warnf("Connecting to namenode via %s\n", check)
	if query.Has("listcorruptfileblocks") {
		return listCorruptBlocks(ctx, s, web, check, paths[0])
	}
	var verdict string
	err = eachLine(ctx, web, check, func(line string) {
		s.printf("%s\n", line)
		verdict = line
	})
	switch {
	case err != nil, strings.HasSuffix(verdict, "is HEALTHY"), strings.HasSuffix(verdict, "does not exist"):
		return err
	case strings.HasSuffix(verdict, "is CORRUPT"):
		return cli.Exit(1)
	}
	return failure
}

// listCorruptBlocks follows the NameNode's cookie from page to page.
func listCorruptBlocks(ctx context.Context, s *session, web port.Client, first, path string) error {
	found := 0
	for page, last := first, ""; page != last; {
		last = page
		before := found
		var refusal error
		err := eachLine(ctx, web, page, func(line string) {
			if cookie, ok := strings.CutPrefix(line, "Cookie:"); ok {
				page = first + "&startblockafter=" + url.QueryEscape(strings.TrimSpace(cookie))
			} else if strings.HasPrefix(line, "blk_") {
				if found++; found == 1 {
					s.printf("The list of corrupt blocks under path '%s' are:\n", path)
				}
				s.printf("%s\n", line)
			} else if strings.HasPrefix(line, "Access denied") || strings.HasSuffix(line, "FAILED") || strings.HasSuffix(line, "does not exist") {
				refusal = errors.Join(refusal, errors.New(line))
			}
		})
		if err := errors.Join(err, refusal); err != nil {
			return err
		}
		if found == before {
			break
		}
	}
	s.printf("The filesystem under path '%s' has %d CORRUPT blocks\n", path, found)
	if found > 0 {
		return failure
	}
	return nil
}

func eachLine(ctx context.Context, web port.Client, address string, visit func(string)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxReportLine)) // The status alone will do.
		return fmt.Errorf("%s: %s", response.Status, text)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxReportLine)
	for lines.Scan() {
		visit(lines.Text())
	}
	return lines.Err()
}
