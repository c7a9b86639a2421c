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

// sighting is what one folder holds of one block.
type sighting struct {
	folder           string
	hasData, hasMeta bool
	length           int64
	stamp            edit.Stamp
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
	seen := map[edit.BlockID][]sighting{}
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

// survey notes the replica files in a folder and below it. Of one block's checksum files in a folder it keeps the
// newest. It leaves other files alone.
func (s *Store) survey(folder string, seen map[edit.BlockID][]sighting) error {
	entries, err := s.options.Disk.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, s.survey(filepath.Join(folder, entry.Name()), seen))
		} else if id, stamp, isMeta, ok := parseName(entry.Name()); ok {
			if all := seen[id]; len(all) == 0 || all[len(all)-1].folder != folder {
				seen[id] = append(all, sighting{folder: folder})
			}
			found := &seen[id][len(seen[id])-1]
			if !isMeta {
				info, infoErr := entry.Info()
				if infoErr != nil {
					return infoErr
				}
				found.hasData, found.length = true, info.Size()
				continue
			}
			if found.hasMeta {
				err = errors.Join(err, s.remove(placeIn(folder, id, min(stamp, found.stamp)).meta))
			}
			found.hasMeta, found.stamp = true, max(stamp, found.stamp)
		}
	}
	return err
}

// pair picks a block's newest checksums and their data, and removes its other files. A crash can leave a replica's two
// files in different folders, and bring back those of one that was deleted.
func (s *Store) pair(id edit.BlockID, all []sighting) (data, meta sighting, err error) {
	for _, found := range all {
		if found.hasMeta && (!meta.hasMeta || found.stamp > meta.stamp || found.stamp == meta.stamp && !meta.hasData) {
			meta = found
		}
	}
	for _, found := range all {
		if found.hasData && (!data.hasData || found == meta) {
			data = found
		}
	}
	for _, found := range all {
		if found.hasData && found != data {
			err = errors.Join(err, s.remove(placeIn(found.folder, id, found.stamp).data))
		}
		if found.hasMeta && found != meta {
			err = errors.Join(err, s.remove(placeIn(found.folder, id, found.stamp).meta))
		}
	}
	return data, meta, err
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
func (s *Store) loadReplica(v *volume, id edit.BlockID, all []sighting) (*replica, error) {
	data, meta, err := s.pair(id, all)
	if err != nil {
		return nil, err
	}
	metaFile := placeIn(meta.folder, id, meta.stamp).meta
	if !data.hasData {
		return nil, s.remove(metaFile)
	}
	r := &replica{id: id, volume: v, stamp: meta.stamp, length: data.length, state: event.Reloaded, corrupt: !meta.hasMeta}
	if finalized := v.folder(event.Finalized, id); data.folder == finalized && (meta.folder == finalized || r.corrupt) {
		r.state = event.Finalized
		return r, nil
	}
	at := r.place()
	if data.folder != at.folder {
		if err := s.options.Disk.Rename(filepath.Join(data.folder, dataName(id)), at.data); err != nil {
			return nil, err
		}
	}
	if r.corrupt {
		r.length = 0 // A sync makes both names durable, so none of these bytes was ever synced.
		return r, nil
	}
	if metaFile != at.meta {
		if err := s.options.Disk.Rename(metaFile, at.meta); err != nil {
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
