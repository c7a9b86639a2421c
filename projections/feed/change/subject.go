package change

import (
	"fmt"
	"path"
	"strings"
)

// A subject names at most this many folders, in this many bytes. What lies deeper comes on its ancestor's subject.
const (
	maxSubjectDepth = 12
	maxSubjectBytes = 1024
)

// Subject is STREAM.OP.FOLDER….file for a file in that folder, and STREAM.OP.FOLDER….folder for the folder itself.
// A file's name is left out, since JetStream keeps an index entry for every distinct subject.
func (c *Change) Subject(stream string) string {
	at, kind := c.Path, "folder"
	if c.Side == To {
		at = c.Dest
	}
	if !c.Folder {
		at, kind = path.Dir(at), "file"
	}
	tokens, _ := folderTokens(at)
	return stream + "." + c.Op + "." + tokens + kind
}

// Filters returns the subjects of all that happens to a folder: the changes at or below it, and the renames and deletes
// of the folders above it. For a folder too deep for a subject, they cover an ancestor.
func Filters(stream, folder string) []string {
	tokens, _ := folderTokens(folder)
	filters := []string{stream + ".*." + tokens + ">"}
	for above := path.Dir(path.Clean(folder)); len(above) > 1; above = path.Dir(above) {
		if ancestor, whole := folderTokens(above); whole && ancestor != tokens {
			filters = append(filters, stream+".rename."+ancestor+"folder", stream+".delete."+ancestor+"folder")
		}
	}
	return filters
}

// folderTokens gives each name and a dot. Bytes other than letters, digits and -_= are written as in URLs.
func folderTokens(folder string) (tokens string, whole bool) {
	var text []byte
	depth := 0
	for name := range strings.FieldsFuncSeq(folder, func(r rune) bool { return r == '/' }) {
		before := len(text)
		for _, b := range []byte(name) {
			if 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '-' || b == '_' || b == '=' {
				text = append(text, b)
			} else {
				text = fmt.Appendf(text, "%%%02X", b)
			}
		}
		if depth++; depth > maxSubjectDepth || len(text) > maxSubjectBytes {
			return string(text[:before]), false
		}
		text = append(text, '.')
	}
	return string(text), true
}
