package web_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/minicluster"
)

// reader makes the page's requests to one NameNode, as one user.
type reader struct {
	t          *testing.T
	host, user string
}

func superuserOf(t *testing.T, cluster *minicluster.Cluster, name string) reader {
	return reader{t, cluster.Endpoints(name).HTTP, cluster.Client().User()}
}

func (r reader) as(user string) reader { r.user = user; return r }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// request takes a call such as "GET /api/browse", and parameters as names and values in turn.
func (r reader) request(call string, body io.Reader, parameters ...string) *http.Request {
	method, path, _ := strings.Cut(call, " ")
	query := url.Values{"user.name": {r.user}}
	for i := 0; i < len(parameters); i += 2 {
		query.Set(parameters[i], parameters[i+1])
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.host+path+"?"+query.Encode(), body)
	must(r.t, err)
	return request
}

func (r reader) do(call, body string, parameters ...string) (int, string, http.Header) {
	r.t.Helper()
	response, err := http.DefaultClient.Do(r.request(call, strings.NewReader(body), parameters...))
	must(r.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(r.t, err)
	return response.StatusCode, string(answer), response.Header
}

func (r reader) want(status int, call, body string, parameters ...string) (string, http.Header) {
	r.t.Helper()
	got, answer, header := r.do(call, body, parameters...)
	if got != status {
		r.t.Fatalf("%s %q as %q: got %d %s, want %d", call, parameters, r.user, got, answer, status)
	}
	return answer, header
}

func get[T any](r reader, path string, parameters ...string) (answer T) {
	r.t.Helper()
	fill(r, &answer, path, parameters...)
	return answer
}

func fill(r reader, answer any, path string, parameters ...string) {
	r.t.Helper()
	text, _ := r.want(http.StatusOK, "GET "+path, "", parameters...)
	must(r.t, json.Unmarshal([]byte(text), answer))
}

// eventually waits for check to say that nothing is amiss.
func eventually(t *testing.T, check func() (amiss string)) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for amiss := check(); amiss != ""; amiss = check() {
		if time.Now().After(deadline) {
			t.Fatal(amiss)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
