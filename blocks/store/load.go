package store

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// sighting is what a volume's folders hold of one block. A crash can leave its two files in different folders.
type sighting struct {
	dataIn, metaIn string
	length         int64
	stamp          edit.Stamp
}

// load reads all volumes at once.
func (s *Store) load() error {
	if s.Identity().FileSystem.Pool == "" {
		return nil
	}
	volumes := s.working()
	loaded := make([][]*replica, len(volumes))
	var loading sync.WaitGroup
	for i, v := range volumes {
		loading.Go(func() {
			var err error
			if loaded[i], err = s.loadVolume(v); err != nil {
				s.giveUp(v, err)
			}
		})
	}
	loading.Wait()
	for _, replicas := range loaded {
		for _, r := range replicas {
			if err := s.keepBetter(r); err != nil {
				return err
			}
		}
	}
	return s.tolerate()
}

// keepBetter settles between two volumes' replicas of one block, as when a failed volume has come back.
func (s *Store) keepBetter(r *replica) error {
	if other := s.replicas[r.id]; other != nil {
		mine, theirs := r.describe(), other.describe()
		if cmp.Or(cmp.Compare(mine.Stamp, theirs.Stamp), cmp.Compare(theirs.State, mine.State), cmp.Compare(mine.Length, theirs.Length)) <= 0 {
			return s.unlink(r)
		}
		if err := s.unlink(other); err != nil {
			return err
		}
		delete(s.replicas, r.id)
		other.volume.used -= footprint(other.length)
	}
	return s.admit(r)
}

func (s *Store) loadVolume(v *volume) ([]*replica, error) {
	folders := v.folders.Load()
	unfinished, err := s.options.Disk.ReadDir(folders.incoming)
	for _, entry := range unfinished {
		err = errors.Join(err, s.remove(filepath.Join(folders.incoming, entry.Name())))
	}
	seen := map[edit.BlockID]sighting{}
	if err := errors.Join(err, s.survey(folders.finalized, seen), s.survey(folders.open, seen)); err != nil {
		return nil, err
	}
	replicas := make([]*replica, 0, len(seen))
	for id, found := range seen {
		r, err := s.loadReplica(v, id, found)
		if err != nil {
			return nil, blockError(id, err)
		}
		if r != nil {
			r.visible = r.length
			replicas = append(replicas, r)
		}
	}
	return replicas, nil
}

// survey notes the replica files in a folder and below it. It leaves other files alone.
func (s *Store) survey(folder string, seen map[edit.BlockID]sighting) error {
	entries, err := s.options.Disk.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, s.survey(filepath.Join(folder, entry.Name()), seen))
		} else if id, stamp, isMeta, ok := parseName(entry.Name()); ok {
			found := seen[id]
			if !isMeta {
				info, infoErr := entry.Info()
				if infoErr != nil {
					return infoErr
				}
				found.dataIn, found.length = folder, info.Size()
			} else if stamp >= found.stamp {
				found.metaIn, found.stamp = folder, stamp
			}
			seen[id] = found
		}
	}
	return err
}

func parseName(name string) (_ edit.BlockID, _ edit.Stamp, isMeta, ok bool) {
	name, ok = strings.CutPrefix(name, "blk_")
	name, isMeta = strings.CutSuffix(name, metaSuffix)
	stampText := "0"
	if isMeta {
		name, stampText, _ = strings.Cut(name, "_")
	}
	id, idErr := strconv.ParseUint(name, 10, 64)
	stamp, stampErr := strconv.ParseUint(stampText, 10, 64)
	return edit.BlockID(id), edit.Stamp(stamp), isMeta, ok && idErr == nil && stampErr == nil
}

// loadReplica gives nil for checksums without data, which a crash leaves of a creation or a deletion.
func (s *Store) loadReplica(v *volume, id edit.BlockID, found sighting) (*replica, error) {
	meta := placeIn(found.metaIn, id, found.stamp).meta
	if found.dataIn == "" {
		return nil, s.remove(meta)
	}
	r := &replica{id: id, volume: v, stamp: found.stamp, length: found.length, state: event.Reloaded, corrupt: found.metaIn == ""}
	if finalized := v.folder(event.Finalized, id); found.dataIn == finalized && (found.metaIn == finalized || r.corrupt) {
		r.state = event.Finalized
		return r, nil
	}
	at := r.place()
	if found.dataIn != at.folder {
		if err := s.options.Disk.Rename(filepath.Join(found.dataIn, dataName(id)), at.data); err != nil {
			return nil, err
		}
	}
	if r.corrupt {
		return r, nil
	}
	if meta != at.meta {
		if err := s.options.Disk.Rename(meta, at.meta); err != nil {
			return nil, err
		}
	}
	return r, s.reload(r)
}

// reload finds how much of an open replica survived. Its files are cut to that only when it is recovered.
func (s *Store) reload(r *replica) error {
	f, err := openFiles(s.options.Disk, r.place(), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.release()
	length, tail, err := f.salvage()
	if errors.Is(err, ErrCorrupt) {
		s.options.Log.Warn("an open replica is corrupt", "block", r.id, "error", err)
		r.corrupt = true
		return nil
	}
	r.length, r.tail, r.hasTail = length, tail, true
	return err
}
