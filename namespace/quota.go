package namespace

import (
	"fmt"
	"math"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// KeepQuota leaves a quota as it is, and edit.NoLimit clears it. Both are Hadoop's values.
const KeepQuota = math.MaxInt64

// rootNameQuota is what Apache HDFS shows for a root without a quota.
const rootNameQuota = math.MaxInt64

var storageTypeNames = [edit.StorageTypes]string{"DISK", "SSD", "ARCHIVE", "RAM_DISK", "PROVIDED", "NVDIMM"}

func unlimited() edit.Quota {
	quota := edit.Quota{Names: edit.NoLimit, Space: edit.NoLimit}
	for i := range quota.ByType {
		quota.ByType[i] = edit.NoLimit
	}
	return quota
}

func (f *folder) limits() edit.Quota {
	if f.quota == "" {
		return unlimited()
	}
	r := packed.Read(f.quota)
	quota := edit.Quota{Names: r.Int(), Space: r.Int()}
	for i := range quota.ByType {
		quota.ByType[i] = r.Int()
	}
	return quota
}

func (f *folder) setQuota(quota edit.Quota) {
	var w packed.Writer
	if quota != unlimited() {
		w = w.Int(quota.Names).Int(quota.Space)
		for _, limit := range quota.ByType {
			w = w.Int(limit)
		}
	}
	f.quota = string(w)
}

// SetQuota sets a folder's name and space quotas.
func (t *Tree) SetQuota(c *Caller, path string, names, space int64) (*edit.Edit, error) {
	return t.v.changeQuota(c, path, min(names, space), func(quota *edit.Quota, isRoot bool) {
		setLimit(&quota.Names, names)
		setLimit(&quota.Space, space)
		if isRoot && quota.Names == edit.NoLimit {
			quota.Names = rootNameQuota
		}
	})
}

// SetTypeQuota sets a folder's quota on one storage type.
func (t *Tree) SetTypeQuota(c *Caller, path string, medium edit.StorageType, space int64) (*edit.Edit, error) {
	if medium >= edit.StorageTypes || medium == edit.RAMDisk {
		return nil, refuse(InvalidArgument, path, "This storage type cannot have a quota")
	}
	return t.v.changeQuota(c, path, space, func(quota *edit.Quota, _ bool) { setLimit(&quota.ByType[medium], space) })
}

func setLimit(limit *int64, value int64) {
	if value != KeepQuota {
		*limit = value
	}
}

func (v *View) changeQuota(c *Caller, path string, lowest int64, change func(quota *edit.Quota, isRoot bool)) (*edit.Edit, error) {
	if err := v.CheckSuperuser(c); err != nil {
		return nil, err
	}
	if lowest < edit.NoLimit {
		return nil, refuse(InvalidArgument, path, "Illegal value for a quota: %d", lowest)
	}
	p, err := v.existingFolder(c, path, toChange)
	if err != nil {
		return nil, err
	}
	f := p.deepest().folder()
	quota := f.limits()
	if change(&quota, p.isRoot()); quota == f.limits() {
		return nil, nil
	}
	return c.edit(f.id, p.path, &edit.SetQuota{Quota: quota}), nil
}

// checkGrowth checks the quotas above a file against a change to it.
func (v *View) checkGrowth(p *place, before, after *file) error {
	return v.checkQuota(p.ancestors(), 0, after.usage().minus(before.usage()))
}

// checkQuota checks a change below the chain's last folder against the quotas of chain[from:].
func (v *View) checkQuota(chain []inode, from int, delta usage) error {
	for i := len(chain) - 1; i >= from; i-- {
		if chain[i].policy != 0 {
			delta = delta.under(chain[i].policy)
		}
		f := chain[i].folder()
		if f.quota == "" {
			continue
		}
		policy, used, charged := policyAt(chain[:i+1]), f.usage(), v.chargeAt(chain[:i+1])
		used.add(&charged.usage, 1)
		if err := checkLimits(chain[:i+1], f.limits(), used.under(policy), delta.under(policy)); err != nil {
			return err
		}
	}
	return nil
}

// checkLimits lets a folder that is over a quota shrink.
func checkLimits(chain []inode, quota edit.Quota, used, delta usage) error {
	over := func(limit, used, more int64) bool { return limit >= 0 && more > 0 && used > limit-more }
	if over(quota.Names, used.names(), delta.names()) {
		return refuse(NameQuotaExceeded, pathOf(chain), "The NameSpace quota (directories and files) of directory %s is exceeded: "+
			"quota=%d file count=%d", pathOf(chain), quota.Names, max(used.names(), quota.Names)+1)
	}
	if total := used.space + delta.space; over(quota.Space, used.space, delta.space) {
		return refuse(SpaceQuotaExceeded, pathOf(chain), "The DiskSpace quota of %s is exceeded: quota = %d B = %s "+
			"but diskspace consumed = %d B = %s", pathOf(chain), quota.Space, size(quota.Space), total, size(total))
	}
	for i, limit := range quota.ByType {
		if over(limit, used.byType[i], delta.byType[i]) {
			return refuse(TypeQuotaExceeded, pathOf(chain), "Quota by storage type : %s on path : %s is exceeded. quota = %s "+
				"but space consumed = %s", storageTypeNames[i], pathOf(chain), size(limit), size(used.byType[i]+delta.byType[i]))
		}
	}
	return nil
}

// size shows bytes as Hadoop's messages do: "1 KB", "1.50 MB".
func size(bytes int64) string {
	units := []string{"B", "KB", "MB", "GB", "TB", "PB", "EB"}
	unit := int64(1)
	for bytes/unit >= 1024 {
		unit, units = unit*1024, units[1:]
	}
	if bytes%unit == 0 {
		return fmt.Sprintf("%d %s", bytes/unit, units[0])
	}
	return fmt.Sprintf("%.2f %s", float64(bytes)/float64(unit), units[0])
}
