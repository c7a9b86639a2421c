package member

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

// cacheBytes of the newest records are served from memory, while tailers watch.
const cacheBytes = 1 << 20

type (
	txid = segment.Txid
	span = protocol.Span
)

// An acceptance is a recovering writer's choice of the open segment's end.
type acceptance struct {
	Segment span
	By      segment.Epoch
}

// A commitHint is how far the newest segment was committed and synced, a moment ago.
type commitHint struct {
	span
	// Floor is the same, less an open segment's last frame. A store that ends
	// before it has lost more than a torn write can explain.
	Floor txid
}

// A store is one log's segments. There may be holes between the finalized
// ones; the open one, if any, is the newest and is not empty.
type store struct {
	folder
	salt       func() uint32
	first      txid // All below is purged, or never was.
	finals     []protocol.File
	finalEpoch segment.Epoch // The epoch of the last of finals.
	open       *segment.Writer
	accepted   acceptance
	committed  txid // As far as open is known to be committed.
	whole      txid // The end of open's last frame but one, as far as is known.
	cache      protocol.Window
}

// errLostVote means that the newest segment is damaged, so the member cannot say what it has acknowledged.
var errLostVote = errors.New("the newest segment is unreadable")

// load reads the folder, and syncs all that the member will vouch for.
func (s *store) load() error {
	s.close()
	*s = store{folder: s.folder, salt: s.salt}
	open, err := s.list()
	if err == nil {
		err = errors.Join(s.disk.SyncDir(s.dir), s.disk.SyncDir(s.path(paxosDir)))
	}
	if err != nil {
		return err
	}
	var hint commitHint
	_ = s.folder.load(committedFile, &hint) // Without it, less is known.
	headerErr := s.readFinalEpoch()
	for _, first := range slices.Backward(open) {
		if s.open != nil || first <= s.finalized() {
			err = s.remove(segment.OpenName(first))
		} else {
			err = s.reopen(first, hint)
		}
		if err != nil {
			return err
		}
	}
	if end := max(s.newest().Last, s.finalized()); end < hint.Floor {
		return fmt.Errorf("%w: %w: %s held txid %d, and ends at %d", errLostVote, segment.ErrCorrupt, s.dir, hint.Floor, end)
	}
	if s.open == nil || !errors.Is(headerErr, errLostVote) {
		return headerErr
	}
	return nil
}

// list notes the finalized segments, removes leftovers, and returns the starts of the open segments.
func (s *store) list() (open []txid, err error) {
	entries, err := s.disk.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), firstPrefix); ok {
			first, _ := strconv.ParseUint(digits, 10, 64)
			s.first = max(s.first, txid(first))
		}
	}
	if s.first == 0 {
		return nil, fmt.Errorf("%w: %sN is missing", segment.ErrCorrupt, s.path(firstPrefix))
	}
	for _, entry := range entries {
		first, last, isSegment := segment.ParseName(entry.Name())
		switch {
		case strings.HasSuffix(entry.Name(), disk.TempSuffix), isSegment && first < s.first:
			err = s.remove(entry.Name())
		case isSegment && last == 0:
			open = append(open, first)
		case isSegment:
			info, statErr := entry.Info()
			if err = statErr; err == nil {
				s.finals = append(s.finals, protocol.File{First: first, Last: last, Bytes: info.Size(), Finalized: true})
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return open, nil
}

func (s *store) readFinalEpoch() error {
	if len(s.finals) == 0 {
		return nil
	}
	newest := &s.finals[len(s.finals)-1]
	r, err := segment.Open(s.disk, s.path(fileName(*newest)))
	if errors.Is(err, segment.ErrCorrupt) {
		newest.Damaged = true
		return fmt.Errorf("%w: %w", errLostVote, err)
	}
	if err != nil {
		return err
	}
	s.finalEpoch = r.Epoch
	return r.Close()
}

func (s *store) reopen(first txid, hint commitHint) error {
	open, err := segment.Reopen(s.disk, s.path(segment.OpenName(first)), hint.Floor)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, segment.ErrCorrupt):
		return fmt.Errorf("%w: %w", errLostVote, err)
	case err != nil:
		return errors.Join(err, closeIfOpen(open))
	}
	s.open, s.committed, s.whole = open, min(open.Committed(), open.Last()), hint.Floor
	s.noteCommit(hint.span, hint.Last)
	return s.loadIfPresent(acceptanceFile(first), &s.accepted)
}

func closeIfOpen(w *segment.Writer) error {
	if w == nil {
		return nil
	}
	return w.Close()
}

func (s *store) close() {
	_ = closeIfOpen(s.open) // All in it is synced.
	s.open = nil
}

func acceptanceFile(first txid) string { return filepath.Join(paxosDir, fmt.Sprint(first)) }

func fileName(f protocol.File) string {
	if f.Finalized {
		return segment.FinalName(f.First, f.Last)
	}
	return segment.OpenName(f.First)
}

// finalized is the end of the newest finalized segment, or of what is purged.
func (s *store) finalized() txid {
	if len(s.finals) == 0 {
		return s.first - 1
	}
	return s.finals[len(s.finals)-1].Last
}

func (s *store) newest() span {
	switch {
	case s.open != nil:
		return span{First: s.open.First, Last: s.open.Last(), Epoch: s.open.Epoch}
	case len(s.finals) > 0:
		last := s.finals[len(s.finals)-1]
		return span{First: last.First, Last: last.Last, Epoch: s.finalEpoch, Final: true}
	}
	return span{}
}

// knownCommitted counts all before the open segment: that began only after the last was finalized.
func (s *store) knownCommitted() txid {
	if s.open != nil {
		return max(s.committed, s.open.First-1)
	}
	return s.finalized()
}

// noteCommit takes a notice, which covers only the records of its own segment and epoch.
func (s *store) noteCommit(of span, committed txid) {
	if s.open != nil && s.newest().Same(of) {
		s.committed = max(s.committed, min(committed, s.open.Last()))
	}
}

// fileFrom returns the segment that holds t, or else the next after it.
func (s *store) fileFrom(t txid) (protocol.File, bool) {
	if i := s.finalFrom(t); i < len(s.finals) {
		return s.finals[i], true
	}
	if s.open != nil && t <= s.open.Last() {
		return protocol.File{First: s.open.First, Last: s.open.Last(), Bytes: s.open.Size()}, true
	}
	return protocol.File{}, false
}

func (s *store) finalFrom(t txid) int {
	i, _ := slices.BinarySearchFunc(s.finals, t, func(f protocol.File, t txid) int { return cmp.Compare(f.Last, t) })
	return i
}

// holeFrom is the first txid, from t on, that starts a missing or damaged finalized segment.
func (s *store) holeFrom(t txid) txid {
	next := s.first
	for _, f := range s.finals {
		if f.First > next && next >= t {
			return next
		}
		if f.Damaged && f.First >= t {
			return f.First
		}
		next = f.Last + 1
	}
	if next < t {
		return ^txid(0)
	}
	return next
}

// append syncs the records that extend a segment. It ignores those that it has
// and those that would leave a gap; the reply tells the writer where it stands.
func (s *store) append(of span, from, committed txid, records segment.Packed, cache bool) error {
	count, _ := records.Count()
	target, next := s.open, of.First
	if s.newest().Same(of) {
		next = s.newest().Last + 1
	}
	if next < from || next >= from+count || s.newest().Same(of) && target == nil {
		return nil
	}
	if next == of.First {
		if err := s.dropOpen(); err != nil {
			return err
		}
		created, err := segment.Create(s.disk, s.path(segment.OpenName(of.First)), segment.Header{First: of.First, Epoch: of.Epoch, Salt: s.salt()})
		if err != nil {
			return err
		}
		target = created
	}
	records = records.Between(from, next, from+count-1)
	if err := target.Append(records, committed); err != nil {
		if s.open == nil {
			return errors.Join(err, target.Discard())
		}
		return err
	}
	s.open, s.whole = target, next-1
	if cache {
		s.remember(next, records)
	}
	return nil
}

func (s *store) remember(first txid, records segment.Packed) {
	if s.cache.Next() != first {
		s.cache.Reset(first)
	}
	for record := range records.All(first) {
		s.cache.Add(record)
	}
	s.cache.Trim(0, s.cache.Next(), cacheBytes)
}

// dropOpen discards an open segment that was abandoned, or is finalized elsewhere.
func (s *store) dropOpen() error {
	if s.open == nil {
		return nil
	}
	if err := s.forgetFloor(); err != nil {
		return err
	}
	open := s.takeOpen()
	s.cache.Reset(0)
	// Synced, lest it return after a power loss and outrank what replaces it.
	if err := errors.Join(open.Discard(), s.disk.SyncDir(s.dir)); err != nil {
		return err
	}
	return s.remove(acceptanceFile(open.First))
}

// forgetFloor comes before the store gives up records on purpose.
func (s *store) forgetFloor() error {
	if err := s.remove(committedFile); err != nil {
		return err
	}
	return s.disk.SyncDir(s.dir)
}

func (s *store) takeOpen() *segment.Writer {
	open := s.open
	s.open, s.committed, s.accepted = nil, 0, acceptance{}
	return open
}

func (s *store) accept(a acceptance) error {
	err := s.save(acceptanceFile(a.Segment.First), a)
	if err == nil {
		s.accepted = a
	}
	return err
}

// finalize closes the open segment at last, which it holds.
func (s *store) finalize(last txid) error {
	if last < s.open.Last() {
		return s.finalizeShorter(last)
	}
	open := s.takeOpen()
	if err := s.install(open); err != nil {
		return err
	}
	return s.remove(acceptanceFile(open.First))
}

// finalizeShorter works on a copy, because a frame cannot be cut in place atomically.
func (s *store) finalizeShorter(last txid) error {
	file, _ := s.fileFrom(s.open.First)
	copied, err := s.startCopy(s.newest(), "cut")
	if err != nil {
		return err
	}
	for copied.Last() < last {
		records, _, err := s.readStored(file, copied.Last()+1, last)
		if err == nil {
			err = copied.Append(records, last)
		}
		if err != nil {
			return errors.Join(err, copied.Discard())
		}
	}
	return s.install(copied)
}

func (s *store) startCopy(of span, purpose string) (*segment.Writer, error) {
	return segment.Create(s.disk, s.path(purpose+disk.TempSuffix), segment.Header{First: of.First, Epoch: of.Epoch, Salt: s.salt()})
}

// install finalizes w and puts it among the finalized segments, in place of any other copy.
func (s *store) install(w *segment.Writer) error {
	if err := w.Finalize(); err != nil {
		return err
	}
	file := protocol.File{First: w.First, Last: w.Last(), Bytes: w.Size(), Finalized: true}
	if i := s.finalFrom(file.First); i < len(s.finals) && s.finals[i].First == file.First {
		s.finals[i] = file
	} else {
		s.finals = slices.Insert(s.finals, i, file)
	}
	if file.Last == s.finalized() {
		s.finalEpoch = w.Epoch
	}
	if s.open != nil && s.open.First <= file.Last {
		return s.dropOpen()
	}
	return nil
}

func (s *store) readStored(file protocol.File, from, to txid) (segment.Packed, segment.Epoch, error) {
	r, err := segment.Open(s.disk, s.path(fileName(file)))
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	if r.First != file.First {
		return nil, 0, fmt.Errorf("%w: %s starts at txid %d", segment.ErrCorrupt, fileName(file), r.First)
	}
	records, err := r.Read(from, to, protocol.MaxBatchBytes)
	return records, r.Epoch, err
}

// purgeable is how far the segments wholly below before reach. The newest is
// never among them: only a later one proves that a majority finalized a segment.
func (s *store) purgeable(before txid) txid {
	if i := s.finalFrom(min(before, s.newest().First)); i > 0 {
		return s.finals[i-1].Last + 1
	}
	return s.first
}

// purge drops all below first, which is where a segment starts.
func (s *store) purge(first txid) error {
	if first <= s.first {
		return nil
	}
	if err := s.disk.Rename(s.path(firstFile(s.first)), s.path(firstFile(first))); err != nil {
		return err
	}
	if err := s.disk.SyncDir(s.dir); err != nil {
		return err
	}
	s.first = first
	for len(s.finals) > 0 && s.finals[0].First < first {
		if err := s.remove(fileName(s.finals[0])); err != nil {
			return err
		}
		s.finals = s.finals[1:]
	}
	if s.open != nil && s.open.First < first {
		return s.dropOpen()
	}
	return nil
}

// setAside takes the open segment out of use, and keeps its file until the member votes again.
func (s *store) setAside() error {
	s.close()
	if err := s.forgetFloor(); err != nil {
		return err
	}
	return s.eachEntry(func(name string) error {
		if _, last, isSegment := segment.ParseName(name); isSegment && last == 0 {
			return s.disk.Rename(s.path(name), s.path(name+damagedSuffix))
		}
		return nil
	})
}

func (s *store) removeSetAside() error {
	return s.eachEntry(func(name string) error {
		if strings.HasSuffix(name, damagedSuffix) {
			return s.remove(name)
		}
		return nil
	})
}
