package checkpoint

import (
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal"
)

// History says how much of the past stays readable, beyond what [Retention] keeps for restarts.
type History struct {
	// Window is how far back. Zero keeps nothing more.
	Window time.Duration
	// MaxBytes bounds the additional images together with the log since the oldest.
	MaxBytes int64
}

// Images within the window are thinned to about this many, so that the window can move on in small steps.
const historySteps = 12

// Image describes a retained image.
type Image struct {
	Txid  uint64
	Saved time.Time // It holds no edit that is later than this.
	Bytes int64
}

// keep picks, from images in order of txid, those that serve the past. The last `recent` of them stay in any case.
func (h History) keep(now time.Time, images []Image, recent int, status journal.Status) []Image {
	if h.Window <= 0 {
		return nil
	}
	firstRecent := images[max(0, len(images)-recent)].Txid
	var kept []Image
	for i, image := range images {
		superseded := i+1 < len(images) && !images[i+1].Saved.After(now.Add(-h.Window))
		if superseded || image.Txid+1 < uint64(status.First) {
			continue
		}
		if len(kept) > 0 && image.Txid < firstRecent {
			last := kept[len(kept)-1]
			between := logAfter(status, last.Txid) - logAfter(status, image.Txid)
			if image.Saved.Sub(last.Saved) < h.Window/historySteps && between < h.MaxBytes/historySteps {
				continue
			}
		}
		kept = append(kept, image)
	}
	for ; len(kept) > 0; kept = kept[1:] {
		bytes := logAfter(status, kept[0].Txid)
		for _, image := range kept {
			if image.Txid < firstRecent {
				bytes += image.Bytes
			}
		}
		if bytes <= h.MaxBytes {
			break
		}
	}
	return kept
}

// logAfter measures the segments that hold the records after txid.
func logAfter(status journal.Status, txid uint64) (bytes int64) {
	for _, segment := range status.Segments {
		if uint64(segment.Last) > txid {
			bytes += segment.Bytes
		}
	}
	return bytes
}

// catalogue describes the images, oldest first.
func (s *Storage) catalogue() ([]Image, error) {
	copies, err := s.copies()
	var images []Image
	for _, c := range slices.CompactFunc(copies, func(a, b imageCopy) bool { return a.txid == b.txid }) {
		image := Image{Txid: c.txid, Saved: s.opened}
		if info, err := c.folder.disk.Stat(c.folder.path(imageName(c.txid))); err == nil {
			if image.Bytes = info.Size(); !info.ModTime().IsZero() {
				image.Saved = info.ModTime()
			}
		}
		if saved, known := s.saved.Load(c.txid); known {
			image.Saved = saved.(time.Time)
		}
		images = append(images, image)
	}
	return images, err
}
