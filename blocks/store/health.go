package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
)

// MaxStrikes is how many checks in a row a volume must fail to be given up. Until then it only takes no new replicas.
const MaxStrikes = 3

// CheckVolumes is to be called every few seconds. A volume that is given up stays so until the next start: its
// replicas are published as deleted, and its files are left alone. It fails once too many are given up.
func (s *Store) CheckVolumes() error {
	s.sweep()
	for _, v := range s.working() {
		err := s.probe(v)
		if err == nil {
			v.strikes.Store(0)
		} else if v.strikes.Add(1) >= MaxStrikes {
			s.giveUp(v, err)
		}
	}
	return s.tolerate()
}

// probe writes only to a volume that gave an error, so that an idle disk stays idle.
func (s *Store) probe(v *volume) error {
	if _, err := s.options.Disk.Stat(v.versionFile()); err != nil || !v.doubted.Swap(false) {
		return err
	}
	name := filepath.Join(v.path, "probe")
	err := disk.WriteFile(s.options.Disk, name, []byte("written to test the volume\n"))
	if err == nil {
		err = s.remove(name)
	}
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	}
	return v.noteError(err)
}

func (s *Store) giveUp(v *volume, cause error) {
	s.options.Log.Error("a volume has failed", "volume", v.path, "error", cause)
	v.strikes.Store(MaxStrikes)
	var lost []*replica
	s.mu.Lock()
	v.failure = fmt.Errorf("volume %s: %w", v.path, cause)
	for _, r := range s.replicas {
		if r.volume == v {
			lost = append(lost, r)
		}
	}
	s.mu.Unlock()
	for _, r := range lost {
		if r.change.Lock(); r.state != event.Deleted {
			s.forget(r)
		}
		r.change.Unlock()
	}
}

func (s *Store) working() (volumes []*volume) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.volumes {
		if v.failure == nil {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

// FailedVolumes counts the volumes that are given up.
func (s *Store) FailedVolumes() int { return len(s.failures()) }

func (s *Store) failures() (failures []error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.volumes {
		if v.failure != nil {
			failures = append(failures, v.failure)
		}
	}
	return failures
}

func (s *Store) tolerate() error {
	failures := s.failures()
	if len(failures) <= s.options.FailuresTolerated && len(failures) < len(s.volumes) {
		return nil
	}
	return fmt.Errorf("%d of %d volumes have failed, and dfs.datanode.failed.volumes.tolerated is %d: %w",
		len(failures), len(s.volumes), s.options.FailuresTolerated, errors.Join(failures...))
}
