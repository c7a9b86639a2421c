// Package audit says who did what: from the journal's edits, and from a log of the calls that leave none.
package audit

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// timeLayout has a fixed width, so that times sort as text.
const timeLayout = "2006-01-02T15:04:05.000Z"

// Entry is one edit, as an auditor sees it.
type Entry struct {
	Txid    uint64   `json:"txid"`
	Time    string   `json:"time"`
	User    string   `json:"user"`
	Address string   `json:"address"`
	Op      string   `json:"op"`
	Path    string   `json:"path"`
	Dest    string   `json:"dest,omitempty"`    // Of a rename.
	Sources []string `json:"sources,omitempty"` // The files that a concat used up.
	// Replaced says that a create or a rename deleted what had the name.
	Replaced bool   `json:"replaced,omitempty"`
	Context  string `json:"context,omitempty"` // Hadoop's caller context.
}

// EntryOf describes an edit.
func EntryOf(txid uint64, e *edit.Edit) Entry {
	entry := Entry{
		Txid: txid, Time: time.UnixMilli(e.Time).UTC().Format(timeLayout),
		User: e.User, Address: e.Address, Op: OpName(e.Op), Path: e.Path, Context: e.Context,
	}
	switch op := e.Op.(type) {
	case *edit.Create:
		entry.Replaced = op.Replaces != 0
	case *edit.Rename:
		entry.Dest, entry.Replaced = op.To, op.Replaces != 0
	case *edit.Concat:
		for _, name := range op.Sources {
			entry.Sources = append(entry.Sources, path.Join(path.Dir(e.Path), name))
		}
	}
	return entry
}

// The three calls that give one kind of edit.
const (
	setPermission = "setPermission"
	setOwner      = "setOwner"
	setACL        = "setAcl"
)

// OpName names an operation for people.
func OpName(op edit.Op) string {
	access, isAccess := op.(*edit.SetAccess)
	switch {
	case !isAccess:
		return op.Kind().String()
	case access.Parts == edit.ModePart:
		return setPermission
	case access.Parts&(edit.OwnerPart|edit.GroupPart) != 0:
		return setOwner
	}
	return setACL
}

// OpNames lists all that OpName gives, sorted.
func OpNames() []string {
	names := []string{setPermission, setOwner, setACL}
	for kind := edit.Kind(1); kind.String() != edit.Kind(0).String(); kind++ {
		if kind != edit.KindSetAccess {
			names = append(names, kind.String())
		}
	}
	slices.Sort(names)
	return names
}

// AppendText adds the entry as a line of fields between tabs. A field that is not plain text is quoted.
func (e *Entry) AppendText(line []byte) []byte {
	line = strconv.AppendUint(line, e.Txid, 10)
	fields := append([]string{e.Time, e.User, e.Address, e.Op, e.Path}, e.Sources...)
	if e.Dest != "" {
		fields = append(fields, e.Dest)
	}
	for _, field := range fields {
		switch line = append(line, '\t'); {
		case field == "":
			line = append(line, '-')
		case field == "-" || field[0] == '"' || !utf8.ValidString(field) || strings.ContainsFunc(field, unprintable):
			line = strconv.AppendQuote(line, field)
		default:
			line = append(line, field...)
		}
	}
	return append(line, '\n')
}

// AppendJSON adds the entry as an object on one line. It escapes more than JSON asks, as the line may reach a terminal.
func (e *Entry) AppendJSON(line []byte) []byte {
	object, _ := json.Marshal(e) // Strings and numbers cannot fail.
	for _, r := range string(object) {
		if unprintable(r) {
			line = appendEscape(line, r)
		} else {
			line = utf8.AppendRune(line, r)
		}
	}
	return append(line, '\n')
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

// appendEscape writes a character as Java and JSON do.
func appendEscape(line []byte, r rune) []byte {
	for _, unit := range utf16.AppendRune(nil, r) {
		line = fmt.Appendf(line, `\u%04X`, unit)
	}
	return line
}
