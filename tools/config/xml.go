package config

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxIncludeDepth bounds nested xi:include elements, and so ends a cycle.
const maxIncludeDepth = 16

// element is any element of a site file that can hold others: configuration, property, include or fallback.
type element struct {
	XMLName   xml.Name
	Href      string    `xml:"href,attr"`
	NameAttr  string    `xml:"name,attr"`
	ValueAttr string    `xml:"value,attr"`
	FinalAttr string    `xml:"final,attr"`
	Name      string    `xml:"name"`
	Value     string    `xml:"value"`
	Final     string    `xml:"final"`
	Children  []element `xml:",any"`
}

// loader merges site files. A later value wins, unless an earlier one was final.
type loader struct {
	values map[string]string
	final  map[string]bool
}

func (l loader) file(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("includes are nested more than %d deep: does a file include itself?", maxIncludeDepth)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	root, err := parseXML(text)
	if err == nil {
		err = l.element(root, filepath.Dir(path), depth)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func parseXML(text []byte) (element, error) {
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(text), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // Its byte order mark has had it decoded already.
		}
		return charset.NewReaderLabel(label, input)
	}
	var root, extra element
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return root, errors.New("no <configuration> element")
	} else if err != nil {
		return root, err
	}
	if err := decoder.Decode(&extra); !errors.Is(err, io.EOF) {
		return root, cmp.Or(err, fmt.Errorf("<%s> follows the end of <%s>", extra.XMLName.Local, root.XMLName.Local))
	}
	return root, nil
}

func (l loader) element(e element, dir string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		return l.property(e)
	case "include":
		return l.include(e, dir, depth)
	case "configuration", "fallback":
		for _, child := range e.Children {
			if err := l.element(child, dir, depth); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("found <%s> where <configuration>, <property> or <xi:include> belongs", e.XMLName.Local)
}

func (l loader) property(e element) error {
	key := canonical(strings.TrimSpace(cmp.Or(e.Name, e.NameAttr)))
	value := cmp.Or(e.Value, e.ValueAttr)
	if key == "" && value != "" {
		return fmt.Errorf("the property with the value %q has no name", value)
	}
	if l.final[key] {
		return nil
	}
	// As in Hadoop, an empty value leaves the earlier one.
	if value != "" {
		l.values[key] = value
	}
	l.final[key] = strings.TrimSpace(cmp.Or(e.Final, e.FinalAttr)) == "true"
	return nil
}

func (l loader) include(e element, dir string, depth int) error {
	path, err := localPath(e.Href)
	if err != nil {
		return fmt.Errorf("include of %q: %w", e.Href, err)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && len(e.Children) > 0 {
		return l.element(e.Children[0], dir, depth)
	}
	return l.file(path, depth+1)
}

// WriteSite writes c to dir as core-site.xml and hdfs-site.xml.
func (c *Config) WriteSite(dir string) error {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	type configuration struct {
		Properties []property `xml:"property"`
	}
	sites := map[string]*configuration{coreSite: {}, hdfsSite: {}}
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		site := sites[coreSite]
		if strings.HasPrefix(key, "dfs.") {
			site = sites[hdfsSite]
		}
		site.Properties = append(site.Properties, property{key, c.values[key]})
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, site := range sites {
		text, err := xml.MarshalIndent(site, "", "  ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), slices.Concat([]byte(xml.Header), text, []byte("\n")), 0o644); err != nil {
			return err
		}
	}
	return nil
}
