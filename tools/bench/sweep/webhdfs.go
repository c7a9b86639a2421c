package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// webHDFS calls the REST API, and keeps its connections alive.
type webHDFS struct {
	transport  *http.Transport
	root, user string
}

type webRequest struct {
	method, op string
	names      []string // Of the parameters that take a call's Args.
	number     string   // The parameter that takes its N.
}

var webRequests = map[op]webRequest{
	opWrite:        {method: http.MethodPut, op: "CREATE"},
	opAppend:       {method: http.MethodPost, op: "APPEND"},
	opRead:         {method: http.MethodGet, op: "OPEN"},
	opStat:         {method: http.MethodGet, op: "GETFILESTATUS"},
	opList:         {method: http.MethodGet, op: "LISTSTATUS"},
	opMkdir:        {method: http.MethodPut, op: "MKDIRS"},
	opRename:       {method: http.MethodPut, op: "RENAME", names: []string{"destination"}},
	opDelete:       {method: http.MethodDelete, op: "DELETE"},
	opTruncate:     {method: http.MethodPost, op: "TRUNCATE", number: "newlength"},
	opConcat:       {method: http.MethodPost, op: "CONCAT"},
	opModifyACL:    {method: http.MethodPut, op: "MODIFYACLENTRIES", names: []string{"aclspec"}},
	opACL:          {method: http.MethodGet, op: "GETACLSTATUS"},
	opSetQuota:     {method: http.MethodPut, op: "SETQUOTA", number: "namespacequota"},
	opQuota:        {method: http.MethodGet, op: "GETQUOTAUSAGE"},
	opSnapshot:     {method: http.MethodPut, op: "CREATESNAPSHOT", names: []string{"snapshotname"}},
	opDropSnapshot: {method: http.MethodDelete, op: "DELETESNAPSHOT", names: []string{"snapshotname"}},
	opDiff:         {method: http.MethodGet, op: "GETSNAPSHOTDIFF", names: []string{"oldsnapshotname", "snapshotname"}},
	opDu:           {method: http.MethodGet, op: "GETCONTENTSUMMARY"},
}

func (w webHDFS) Close() error {
	w.transport.CloseIdleConnections()
	return nil
}

func (w webHDFS) do(ctx context.Context, c call) (string, error) {
	request, ok := webRequests[c.Op]
	if !ok {
		return "", errors.ErrUnsupported
	}
	response, err := w.send(ctx, request.method, w.root+c.Path+"?"+request.query(c, w.user), 0)
	if err == nil && response.StatusCode == http.StatusTemporaryRedirect {
		_, _ = io.Copy(io.Discard, response.Body) // This only keeps the connection.
		response.Body.Close()
		response, err = w.send(ctx, request.method, response.Header.Get("Location"), c.N)
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if c.Op == opRead && response.StatusCode == http.StatusOK {
		return digestOf(response.Body)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return webAnswer(c.Op, body)
}

func (r webRequest) query(c call, user string) string {
	query := url.Values{"op": {r.op}, "user.name": {user}}
	for i, name := range r.names {
		query.Set(name, c.Args[i])
	}
	switch {
	case r.number != "":
		query.Set(r.number, fmt.Sprint(c.N))
	case c.Op == opDelete:
		query.Set("recursive", "true")
	case c.Op == opConcat:
		query.Set("sources", strings.Join(c.Args, ","))
	}
	return query.Encode()
}

func (w webHDFS) send(ctx context.Context, method, address string, size int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	if size > 0 {
		request.Body, request.ContentLength = io.NopCloser(content(size)), size
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	return w.transport.RoundTrip(request)
}

func webAnswer(asked op, body []byte) (string, error) {
	type status struct {
		Type, PathSuffix string
		Length           int64
	}
	var reply struct {
		Boolean            bool
		FileStatus         status
		FileStatuses       struct{ FileStatus []status }
		ACLStatus          struct{ Entries []string }
		QuotaUsage         struct{ Quota, FileAndDirectoryCount int64 }
		SnapshotDiffReport struct{ DiffList []struct{} }
		ContentSummary     struct{ Length int64 }
	}
	if len(body) > 0 {
		if err := json.Unmarshal(body, &reply); err != nil {
			return "", err
		}
	}
	switch asked {
	case opMkdir, opRename, opDelete:
		if !reply.Boolean {
			return "refused", nil
		}
	case opStat:
		return statAnswer(reply.FileStatus.Type == "DIRECTORY", reply.FileStatus.Length), nil
	case opList:
		var names digest
		for _, entry := range reply.FileStatuses.FileStatus {
			names.addName(entry.PathSuffix)
		}
		return names.String(), nil
	case opACL:
		return aclAnswer(fmt.Sprint(reply.ACLStatus.Entries)), nil
	case opQuota:
		return fmt.Sprint(reply.QuotaUsage.Quota, reply.QuotaUsage.FileAndDirectoryCount), nil
	case opDiff:
		return fmt.Sprint(len(reply.SnapshotDiffReport.DiffList)), nil
	case opDu:
		return fmt.Sprint(reply.ContentSummary.Length), nil
	}
	return "", nil
}
