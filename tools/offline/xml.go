package offline

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// An xmlWriter prints elements, either run together or each on a line of its own.
type xmlWriter struct {
	*bufio.Writer
	indent string // Empty runs them together. Otherwise a line break and the spaces after it.
}

func (w xmlWriter) raw(parts ...string) {
	for _, part := range parts {
		_, _ = w.WriteString(part)
	}
}

// element prints an element around what body prints.
func (w xmlWriter) element(name string, body func(xmlWriter)) {
	w.raw(w.indent, "<", name, ">")
	inner := w
	if w.indent != "" {
		inner.indent += "  "
	}
	body(inner)
	w.raw(w.indent, "</", name, ">")
}

// line is element and a line break, for elements that are run together.
func (w xmlWriter) line(name string, body func(xmlWriter)) {
	w.element(name, body)
	w.raw("\n")
}

func (w xmlWriter) text(name, value string) {
	w.raw(w.indent, "<", name, ">", escapeXML(value), "</", name, ">")
}

func (w xmlWriter) number(name string, value int64) {
	w.raw(w.indent, "<", name, ">")
	_, _ = w.Write(strconv.AppendInt(w.AvailableBuffer(), value, 10))
	w.raw("</", name, ">")
}

var entities = map[rune]string{'&': "&amp;", '"': "&quot;", '\'': "&apos;", '<': "&lt;", '>': "&gt;", '\r': "&#13;"}

// escapeXML writes what XML cannot hold, and the backslash, in Hadoop's form: \0001; for U+0001.
func escapeXML(text string) string {
	plain := func(r rune) bool { return r >= ' ' && r < 0x7f && !strings.ContainsRune(`&"'<>\`, r) }
	if !strings.ContainsFunc(text, func(r rune) bool { return !plain(r) }) {
		return text
	}
	var escaped []byte
	for _, r := range text {
		if entity, special := entities[r]; special {
			escaped = append(escaped, entity...)
		} else if r < ' ' && r != '\t' && r != '\n' || r == '\\' || r == 0xfffe || r == 0xffff {
			escaped = fmt.Appendf(escaped, `\%04x;`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return string(escaped)
}
