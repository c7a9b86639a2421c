package client

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The text forms of rights, ACLs and attribute values, which Hadoop's shell and WebHDFS share.

var (
	aclTypeNames = []string{ACLUser: "user", ACLGroup: "group", ACLMask: "mask", ACLOther: "other"}
	accessText   = regexp.MustCompile(`^[-r][-w][-x]$`)
)

// String gives rights as in "r-x".
func (a Access) String() string {
	return []string{"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"}[a&7]
}

// ParseAccess reads rights such as "r-x".
func ParseAccess(text string) (access Access, err error) {
	if !accessText.MatchString(text) {
		return 0, fmt.Errorf("%q: want rights such as r-x", text)
	}
	for access.String() != text {
		access++
	}
	return access, nil
}

// String gives an entry as in "default:user:ann:r-x".
func (e ACLEntry) String() string {
	text := aclTypeNames[e.Type] + ":" + e.Name + ":" + e.Access.String()
	if e.Default {
		return "default:" + text
	}
	return text
}

// ParseACL reads entries separated by commas. Those that are to be removed come without their rights.
func ParseACL(spec string, withAccess bool) (entries []ACLEntry, err error) {
	for _, text := range strings.FieldsFunc(spec, func(r rune) bool { return r == ',' }) {
		rest, isDefault := strings.CutPrefix(strings.TrimRight(text, ":"), "default:")
		kind, rest, _ := strings.Cut(rest, ":")
		name, rights, hasAccess := strings.Cut(rest, ":")
		index := slices.Index(aclTypeNames, strings.ToLower(kind))
		access, err := ParseAccess(rights)
		switch {
		case index < 0:
			return nil, fmt.Errorf("Invalid type of acl in <aclSpec> :%s", text)
		case hasAccess != withAccess:
			return nil, fmt.Errorf("Invalid <aclSpec> : %s", text)
		case withAccess && err != nil:
			return nil, fmt.Errorf("Invalid permission in <aclSpec> : %s", text)
		}
		entries = append(entries, ACLEntry{Default: isDefault, Type: ACLType(index), Name: name, Access: access})
	}
	if len(entries) == 0 {
		return nil, errors.New("Missing <acl_spec> entry")
	}
	return entries, nil
}

// XAttrEncoder gives the function that spells a value as "text", "hex" or "base64", or nil for another name.
func XAttrEncoder(name string) func(value []byte) string {
	switch strings.ToLower(name) {
	case "text":
		return func(value []byte) string { return `"` + string(value) + `"` }
	case "hex":
		return func(value []byte) string { return "0x" + hex.EncodeToString(value) }
	case "base64":
		return func(value []byte) string { return "0s" + base64.StdEncoding.EncodeToString(value) }
	}
	return nil
}

// ParseXAttrValue reads what an XAttrEncoder spells. Any other text stands for itself.
func ParseXAttrValue(text string) ([]byte, error) {
	if len(text) >= 2 {
		switch prefix := strings.ToLower(text[:2]); {
		case text[0] == '"' && text[len(text)-1] == '"':
			return []byte(text[1 : len(text)-1]), nil
		case prefix == "0x":
			return hex.DecodeString(text[2:])
		case prefix == "0s":
			return base64.RawStdEncoding.DecodeString(strings.TrimRight(text[2:], "="))
		}
	}
	return []byte(text), nil
}
