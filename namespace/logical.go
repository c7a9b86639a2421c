package namespace

import (
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// LogicalACL returns a whole ACL, as getfacl shows it: with the entries that the mode holds.
func LogicalACL(access edit.Access) []edit.ACLEntry {
	acl := expand(access)
	return slices.Concat(acl.access, acl.defaults)
}
