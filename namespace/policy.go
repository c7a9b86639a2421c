package namespace

import (
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Policy is a storage policy. Policies are recorded, and counted against quotas, but do not steer placement.
type Policy struct {
	ID                   edit.PolicyID
	Name                 string
	Types                []edit.StorageType // By replica. The last holds for all further ones.
	CreationFallbacks    []edit.StorageType
	ReplicationFallbacks []edit.StorageType
}

const (
	hotPolicy  edit.PolicyID = 7  // The default.
	lazyPolicy edit.PolicyID = 15 // A file can get it only when it is created.
)

type media = []edit.StorageType

var policies = []Policy{
	{1, "PROVIDED", media{edit.Provided, edit.Disk}, media{edit.Provided, edit.Disk}, media{edit.Provided, edit.Disk}},
	{2, "COLD", media{edit.Archive}, nil, nil},
	{5, "WARM", media{edit.Disk, edit.Archive}, media{edit.Disk, edit.Archive}, media{edit.Disk, edit.Archive}},
	{hotPolicy, "HOT", media{edit.Disk}, nil, media{edit.Archive}},
	{10, "ONE_SSD", media{edit.SSD, edit.Disk}, media{edit.SSD, edit.Disk}, media{edit.SSD, edit.Disk}},
	{12, "ALL_SSD", media{edit.SSD}, media{edit.Disk}, media{edit.Disk}},
	{14, "ALL_NVDIMM", media{edit.NVDIMM}, media{edit.Disk}, media{edit.Disk}},
	{lazyPolicy, "LAZY_PERSIST", media{edit.RAMDisk, edit.Disk}, media{edit.Disk}, media{edit.Disk}},
}

// Policies returns Hadoop's storage policies.
func Policies() []Policy { return slices.Clone(policies) }

// policyByID gives the default for an id that names no policy.
func policyByID(id edit.PolicyID) Policy {
	if i := slices.IndexFunc(policies, func(p Policy) bool { return p.ID == id }); i >= 0 {
		return policies[i]
	}
	return policyByID(hotPolicy)
}

func policyNamed(path, name string) (edit.PolicyID, error) {
	if name == "" {
		return 0, nil
	}
	if i := slices.IndexFunc(policies, func(p Policy) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return policies[i].ID, nil
	}
	return 0, refuse(InvalidArgument, path, "Cannot find a block policy with the name %s", name)
}

// policyAt returns the policy nearest to the chain's end, or zero.
func policyAt(chain []inode) edit.PolicyID {
	for i := len(chain) - 1; i >= 0; i-- {
		if chain[i].policy != 0 {
			return chain[i].policy
		}
	}
	return 0
}

// SetStoragePolicy clears the policy if name is empty.
func (t *Tree) SetStoragePolicy(c *Caller, path, name string) (*edit.Edit, error) {
	if t.v.options.NoStoragePolicies {
		return nil, refuse(Refused, path, "Failed to set storage policy since dfs.storage.policy.enabled is set to false.")
	}
	id, err := policyNamed(path, name)
	if err != nil {
		return nil, err
	}
	p, err := t.v.existing(c, path, toChange, edit.Write)
	if err != nil || p.deepest().policy == id {
		return nil, err
	}
	n := p.deepest()
	if !n.isFolder && (id == lazyPolicy || n.policy == lazyPolicy) {
		return nil, refuse(InvalidArgument, p.path, "Policy LAZY_PERSIST cannot be set or changed after file creation.")
	}
	return c.edit(n.id, p.path, &edit.SetPolicy{Policy: id}), nil
}

// StoragePolicy returns the policy in force at path.
func (v *View) StoragePolicy(c *Caller, path string) (Policy, error) {
	p, err := v.existing(c, path, toRead, edit.Read)
	if err != nil {
		return Policy{}, err
	}
	return policyByID(policyAt(p.chain)), nil
}
