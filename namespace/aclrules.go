package namespace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// A scope is the sorted entries of an access ACL, or of a default ACL.
type scope []edit.ACLEntry

// fullACL is an ACL as users see it, with the entries that are stored in the mode.
type fullACL struct{ access, defaults scope }

var requiredTypes = []edit.ACLType{edit.ACLUser, edit.ACLGroup, edit.ACLOther}

func compareEntries(a, b edit.ACLEntry) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name))
}

// unnamed returns the entry of a type that has no name.
func (s scope) unnamed(kind edit.ACLType) (edit.ACLEntry, bool) {
	i, ok := slices.BinarySearchFunc(s, edit.ACLEntry{Type: kind}, compareEntries)
	if !ok {
		return edit.ACLEntry{}, false
	}
	return s[i], true
}

func (s scope) has(e edit.ACLEntry) bool {
	_, ok := slices.BinarySearchFunc(s, e, compareEntries)
	return ok
}

// with returns the scope with entries added or replaced.
func (s scope) with(entries ...edit.ACLEntry) scope {
	merged := slices.Concat(entries, s)
	slices.SortStableFunc(merged, compareEntries)
	return slices.CompactFunc(merged, func(a, b edit.ACLEntry) bool { return compareEntries(a, b) == 0 })
}

func (s scope) without(drop func(edit.ACLEntry) bool) scope {
	return slices.DeleteFunc(slices.Clone(s), drop)
}

func isNamed(e edit.ACLEntry) bool { return e.Name != "" }

func isMask(e edit.ACLEntry) bool { return e.Type == edit.ACLMask }

func byScope(entries []edit.ACLEntry) fullACL {
	return fullACL{
		access:   scope(entries).without(func(e edit.ACLEntry) bool { return e.Default }),
		defaults: scope(entries).without(func(e edit.ACLEntry) bool { return !e.Default }),
	}
}

func expand(stored edit.Access) fullACL {
	acl := byScope(stored.ACL)
	middle := edit.ACLGroup
	if len(acl.access) > 0 {
		middle = edit.ACLMask
	}
	acl.access = acl.access.with(
		edit.ACLEntry{Type: edit.ACLUser, Allow: rights(stored.Mode, ownerShift)},
		edit.ACLEntry{Type: middle, Allow: rights(stored.Mode, groupShift)},
		edit.ACLEntry{Type: edit.ACLOther, Allow: rights(stored.Mode, otherShift)},
	)
	return acl
}

// store is the reverse of expand. It keeps the owner, the group and the sticky bit of what it replaces.
func (acl fullACL) store(into edit.Access) edit.Access {
	// In sort order the owner comes first and others last, just after the mask or, without one, the group.
	last := len(acl.access) - 1
	into.Mode = into.Mode&edit.Sticky | edit.Mode(acl.access[0].Allow)<<ownerShift |
		edit.Mode(acl.access[last-1].Allow)<<groupShift | edit.Mode(acl.access[last].Allow)<<otherShift
	into.ACL = slices.Concat(acl.access[1:last-1], acl.defaults)
	return into
}

func changeACL(acl fullACL, change ACLChange, entries []edit.ACLEntry) (fullACL, error) {
	given := byScope(entries)
	if err := cmp.Or(checkGiven(given.access, "access"), checkGiven(given.defaults, "default")); err != nil {
		return acl, err
	}
	switch {
	case change == RemoveACL || change == SetACL && len(entries) == 0:
		return fullACL{access: acl.access.without(func(e edit.ACLEntry) bool { return isNamed(e) || isMask(e) })}, nil
	case change == RemoveDefaultACL:
		return fullACL{access: acl.access}, nil
	}
	access, err := changeScope(acl.access, change, given.access.with(), nil)
	if err != nil {
		return acl, err
	}
	for _, kind := range requiredTypes {
		if _, ok := access.unnamed(kind); !ok {
			return acl, errors.New("the user, group and other entries are required")
		}
	}
	defaults, err := changeScope(acl.defaults, change, given.defaults.with(), access)
	return fullACL{access, defaults}, cmp.Or(err, checkCount(access, "access"), checkCount(defaults, "default"))
}

func checkCount(s scope, name string) error {
	if len(s) > MaxACLEntries {
		return fmt.Errorf("ACL has %d %s entries, which exceeds maximum of %d", len(s), name, MaxACLEntries)
	}
	return nil
}

func checkGiven(given scope, name string) error {
	if err := checkCount(given, name); err != nil {
		return err
	}
	if len(given.with()) < len(given) {
		return errors.New("multiple entries with same scope, type and name")
	}
	for _, e := range given {
		switch {
		case e.Type > edit.ACLOther || e.Allow > edit.All:
			return errors.New("an entry has an unknown type or permission")
		case isNamed(e) && e.Type >= edit.ACLMask:
			return fmt.Errorf("this entry type must not have a name: %s", e.Name)
		case len(e.Name) > MaxNameLength:
			return fmt.Errorf("a name is longer than %d bytes", MaxNameLength)
		}
	}
	return nil
}

// changeScope makes one change. A default ACL takes the required entries that it lacks from the access ACL.
// Unless the change names the mask, the mask becomes the union of all that it limits.
func changeScope(s scope, change ACLChange, given, access scope) (scope, error) {
	if change == RemoveACLEntries {
		given = given.without(func(e edit.ACLEntry) bool { return !s.has(e) })
	}
	if len(given) == 0 {
		return s, nil
	}
	switch change {
	case SetACL:
		s = given
	case RemoveACLEntries:
		s = s.without(given.has)
	default:
		s = s.with(given...)
	}
	if !slices.ContainsFunc(s, func(e edit.ACLEntry) bool { return !isMask(e) }) {
		return nil, nil
	}
	for _, kind := range requiredTypes {
		if e, ok := access.unnamed(kind); ok && !s.has(e) {
			e.Default = true
			s = s.with(e)
		}
	}
	needsMask, hasMask := slices.ContainsFunc(s, isNamed), slices.ContainsFunc(s, isMask)
	switch maskGiven := slices.ContainsFunc(given, isMask); {
	case maskGiven && needsMask && !hasMask:
		return nil, errors.New("mask is required and cannot be deleted")
	case maskGiven || !needsMask && !hasMask:
		return s, nil
	}
	mask := edit.ACLEntry{Default: s[0].Default, Type: edit.ACLMask}
	for _, e := range s {
		if e.Type == edit.ACLGroup || isNamed(e) {
			mask.Allow |= e.Allow
		}
	}
	return s.with(mask), nil
}
