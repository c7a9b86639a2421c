package telemetry

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestJMXQueries(t *testing.T) {
	for _, c := range []struct {
		key, value string
		status     int
		want       string // Each bean's type, and its count of attributes.
	}{
		{"qry", "", http.StatusOK, "One4 OneMore3 "},
		{"qry", "Hadoop:service=NameNode,name=One", http.StatusOK, "One4 "},
		{"qry", "Hadoop:name=One,service=NameNode", http.StatusOK, "One4 "},
		{"qry", "Had*:name=On?M*,*", http.StatusOK, "OneMore3 "},
		{"qry", "Hadoop:name=One", http.StatusOK, ""},
		{"qry", "java.lang:*", http.StatusOK, ""},
		{"qry", "Hadoop:name=(\xff[\\,*", http.StatusOK, ""},
		{"qry", "Hadoop", http.StatusBadRequest, ""},
		{"qry", "*:a=" + strings.Repeat("*", maxQueryBytes), http.StatusBadRequest, ""},
		{"get", "Hadoop:service=NameNode,name=One::B", http.StatusOK, "One3 "},
		{"get", "Hadoop:service=NameNode,name=One::C", http.StatusNotFound, ""},
		{"get", "Hadoop:service=NameNode,name=One", http.StatusBadRequest, ""},
	} {
		w := httptest.NewRecorder()
		serveJMX(w, httptest.NewRequest(http.MethodGet, "/jmx?"+c.key+"="+url.QueryEscape(c.value), nil),
			[]bean{hadoopBean("NameNode", "One", bean{"A": 1, "B": 2}), hadoopBean("NameNode", "OneMore", bean{"A": 3})})
		var answer struct{ Beans []bean }
		err, got := json.Unmarshal(w.Body.Bytes(), &answer), ""
		for _, b := range answer.Beans {
			got += fmt.Sprint(b["modelerType"], len(b), " ")
		}
		if err != nil || w.Code != c.status || got != c.want || w.Code == http.StatusOK && answer.Beans == nil {
			t.Errorf("%s=%.60s gave %d %s", c.key, c.value, w.Code, w.Body)
		}
	}
}

func namesOf[S any](figures []figure[S]) (names []string) {
	for _, f := range figures {
		names = append(names, f.name)
	}
	return names
}

// A misspelt instrument would read as zero for ever.
func TestBeansReadOnlyInstrumentsThatExist(t *testing.T) {
	for file, kind := range map[string]struct {
		prefix string
		names  []string
	}{
		"namenode.go": {nn, namesOf(nameNodeFigures())}, "journalnode.go": {jn, namesOf(journalFigures())}, "datanode.go": {dn, namesOf(dataNodeFigures())},
	} {
		source, err := os.ReadFile(file)
		reads := regexp.MustCompile(`(?:\.(?:whole|millis|labels|mean)\(|p\[)\wn ?\+ ?"([^"]+)"`).FindAllSubmatch(source, -1)
		if err != nil || len(reads) == 0 {
			t.Fatalf("%s reads no instrument: %v", file, err)
		}
		for _, read := range reads {
			if name := kind.prefix + string(read[1]); !slices.Contains(kind.names, name) && !slices.Contains(kind.names, name+".time") {
				t.Errorf("%s reads %s", file, name)
			}
		}
	}
}
