package webhdfs_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/minicluster"
)

// api is a caller of one NameNode's HTTP port, as the superuser unless a query says otherwise.
type api struct {
	t       testing.TB
	cluster *minicluster.Cluster
	host    string
}

func start(t testing.TB, options minicluster.Options) api {
	cluster := minicluster.New(t, options)
	return api{t, cluster, cluster.Endpoints("nn1").HTTP}
}

func (a api) on(t testing.TB) api { a.t = t; return a }

func (a api) url(path, query string) string {
	if !strings.Contains(query, "user.name=") {
		query += "&user.name=" + a.cluster.Client().User()
	}
	return (&url.URL{Scheme: "http", Host: a.host, Path: "/webhdfs/v1" + path, RawQuery: query}).String()
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// hop makes one request, and follows no redirect.
func (a api) hop(method, target string, body []byte, changes ...func(*http.Request)) answer {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.t.Context(), method, target, bytes.NewReader(body))
	a.must(err)
	for _, change := range changes {
		change(request)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	a.must(err)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	a.must(err)
	return answer{response.StatusCode, response.Header, got}
}

// call takes a request as in "GET /a?op=OPEN", and follows its redirect.
func (a api) call(request string, body []byte) answer {
	a.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	at := strings.LastIndex(target, "?")
	got := a.hop(method, a.url(target[:at], target[at+1:]), nil)
	if got.status == http.StatusTemporaryRedirect {
		return a.hop(method, got.header.Get("Location"), body)
	}
	return got
}

// want checks a request's status, and that its answer has all that the JSON in part has. An empty part wants none, or null.
func (a api) want(request string, status int, part string) {
	a.t.Helper()
	got := a.call(request, []byte("hello"))
	var whole, wanted any
	if part != "" {
		a.must(json.Unmarshal([]byte(part), &wanted))
	}
	if len(got.body) > 0 && (json.Unmarshal(got.body, &whole) != nil || got.header.Get("Content-Type") != "application/json") ||
		got.status != status || !includes(whole, wanted) {
		a.t.Errorf("%s: got %d %s, want %d %s", request, got.status, got.body, status, part)
	}
}

func includes(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, ok := whole.(map[string]any)
		for name, value := range part {
			member, has := object[name]
			ok = ok && has && includes(member, value)
		}
		return ok
	case []any:
		list, ok := whole.([]any)
		for i, value := range part {
			ok = ok && i < len(list) && includes(list[i], value)
		}
		return ok && len(list) == len(part)
	}
	return whole == part
}

func (a api) refuse(request string, status int, exception string) {
	a.t.Helper()
	a.want(request, status, `{"RemoteException": {"exception": "`+exception+`"}}`)
}

func (a api) wantContent(request string, want []byte) {
	a.t.Helper()
	if got := a.call(request, nil); got.status != http.StatusOK || !bytes.Equal(got.body, want) {
		a.t.Errorf("%s: got %d with %d bytes, %.200q, want %d bytes", request, got.status, len(got.body), got.body, len(want))
	}
}

func (a api) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}
