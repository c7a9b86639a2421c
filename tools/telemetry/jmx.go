package telemetry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// maxQueryBytes bounds a pattern of bean names.
const maxQueryBytes = 1024

// A bean holds attributes as Apache's /jmx shows them. Its "name" is one of them.
type bean map[string]any

func hadoopBean(service, name string, attributes bean) bean {
	attributes["name"], attributes["modelerType"] = "Hadoop:service="+service+",name="+name, name
	return attributes
}

// points are one collection of the instruments, by name.
type points map[string][]metricdata.DataPoint[float64]

func collect(ctx context.Context, reader sdkmetric.Reader) (points, error) {
	var collected metricdata.ResourceMetrics
	err, p := reader.Collect(ctx, &collected), points{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Gauge[float64]:
				p[m.Name] = data.DataPoints
			case metricdata.Sum[float64]:
				p[m.Name] = data.DataPoints
			}
		}
	}
	return p, err
}

func labelOf(point metricdata.DataPoint[float64], label string) string {
	value, _ := point.Attributes.Value(attribute.Key(label))
	return value.AsString()
}

// where keeps the points whose label has one of the values.
func (p points) where(label string, values ...string) points {
	kept := points{}
	for name, all := range p {
		for _, point := range all {
			if slices.Contains(values, labelOf(point, label)) {
				kept[name] = append(kept[name], point)
			}
		}
	}
	return kept
}

// labels lists a label's values at which an instrument is at least least.
func (p points) labels(name, label string, least float64) []string {
	values := []string{}
	for _, point := range p[name] {
		if point.Value >= least {
			values = append(values, labelOf(point, label))
		}
	}
	slices.Sort(values)
	return values
}

func (p points) sum(name string) (sum float64) {
	for _, point := range p[name] {
		sum += point.Value
	}
	return sum
}

// whole adds up an instrument's points.
func (p points) whole(name string) int64 { return int64(p.sum(name)) }

func (p points) millis(name string) int64 { return int64(math.Round(p.sum(name) * 1e3)) }

// mean is a timer's, since the start, in seconds.
func (p points) mean(timer string) float64 { return p.sum(timer+".time") / max(1, p.sum(timer+"s")) }

// asText is for the attributes in which Apache nests JSON as a string.
func asText(value any) string {
	text, _ := json.Marshal(value) // It holds only strings and numbers.
	return string(text)
}

func serveJMX(w http.ResponseWriter, r *http.Request, beans []bean) {
	refuse := func(status int, message string) { writeJSON(w, status, bean{"result": "ERROR", "message": message}) }
	query := r.URL.Query()
	pattern, wanted := cmp.Or(query.Get("qry"), "*:*"), ""
	if query.Has("get") {
		if pattern, wanted, _ = strings.Cut(query.Get("get"), "::"); wanted == "" {
			refuse(http.StatusBadRequest, "want get=BEAN::ATTRIBUTE")
			return
		}
	}
	matches, err := namePattern(pattern)
	if err != nil {
		refuse(http.StatusBadRequest, err.Error())
		return
	}
	beans = slices.DeleteFunc(beans, func(b bean) bool { return !matches(b["name"].(string)) })
	for _, b := range beans {
		if wanted == "" {
			break
		}
		if _, has := b[wanted]; !has {
			refuse(http.StatusNotFound, fmt.Sprintf("%s has no attribute %.100q", b["name"], wanted))
			return
		}
		maps.DeleteFunc(b, func(name string, _ any) bool { return name != wanted && name != "name" && name != "modelerType" })
	}
	writeJSON(w, http.StatusOK, map[string]any{"beans": beans})
}

// namePattern reads a JMX object name, in which keys come in any order, * and ? are wildcards, and a lone * allows more keys.
func namePattern(pattern string) (matches func(name string) bool, err error) {
	domain, list, _ := strings.Cut(pattern, ":")
	keys := strings.Split(list, ",")
	open := slices.Contains(keys, "*")
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "*" })
	if len(pattern) > maxQueryBytes || slices.ContainsFunc(keys, func(key string) bool { return !strings.Contains(key, "=") }) {
		return nil, fmt.Errorf("%.100q is not a bean's name or a pattern of at most %d bytes, such as Hadoop:service=NameNode,name=*", pattern, maxQueryBytes)
	}
	var globs []*regexp.Regexp
	for _, glob := range append(keys, domain) {
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(glob, "\uFFFD"))
		globs = append(globs, regexp.MustCompile("^"+strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(quoted)+"$"))
	}
	return func(name string) bool {
		domain, list, _ := strings.Cut(name, ":")
		own := strings.Split(list, ",")
		lacks := func(key *regexp.Regexp) bool { return !slices.ContainsFunc(own, key.MatchString) }
		return globs[len(keys)].MatchString(domain) && (open || len(own) == len(keys)) && !slices.ContainsFunc(globs[:len(keys)], lacks)
	}, nil
}
