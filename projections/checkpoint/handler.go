package checkpoint

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace/image"
)

const (
	// maxDownloads bounds the images being sent at once.
	maxDownloads = 8
	// A throttled transfer sends this often, so that the receiver can tell it from a stalled one.
	sendsPerSecond = 10
	maxSendBytes   = 256 << 10
)

// ServeHTTP serves [Path]:
//
//	GET  ?getimage=1&txid=N|latest   an image
//	GET  ?status=1                   this NameNode's identity, role and images
//	POST ?roll=1                     rolls the log; for other NameNodes only
//
// Nothing is ever uploaded: each NameNode fetches what it lacks.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case r.Method == http.MethodGet && query.Has("getimage"):
		s.serveImage(w, r)
	case r.Method == http.MethodGet && query.Has("status"):
		images, err := s.storage.catalogue()
		s.reply(w, r, peer{Identity: s.storage.identity, Role: s.node.Role(), Images: images, PastFrom: s.pastFrom.Load()}, err)
	case r.Method == http.MethodPost && query.Has("roll"):
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(s.options.rollToken())) != 1 {
			http.Error(w, "only a NameNode that has the cluster's secret may roll the log", http.StatusForbidden)
			return
		}
		s.reply(w, r, struct{}{}, s.roll(r.Context()))
	default:
		http.Error(w, "unsupported request: want GET "+Path+"?getimage=1&txid=latest", http.StatusBadRequest)
	}
}

func (s *Service) reply(w http.ResponseWriter, r *http.Request, value any, err error) {
	var body []byte
	if err == nil {
		body, err = json.Marshal(value)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set(proofHeader, proof(s.options.Journal.Secret, r, string(body)))
	_, _ = w.Write(body) // The asker has gone.
}

func (s *Service) serveImage(w http.ResponseWriter, r *http.Request) {
	place := s.downloads.Of(port.Caller(r))
	if err := place.Take(1); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer place.Give(1)
	copies, err := s.storage.copies()
	if err != nil {
		s.reply(w, r, nil, err)
		return
	}
	if wanted := r.URL.Query().Get("txid"); wanted != "latest" {
		copies = slices.DeleteFunc(copies, func(c imageCopy) bool { return strconv.FormatUint(c.txid, 10) != wanted })
	}
	if len(copies) == 0 {
		http.Error(w, "no such image: want txid=latest, or the txid of a retained image", http.StatusNotFound)
		return
	}
	chosen := copies[len(copies)-1]
	name := imageName(chosen.txid)
	digest, digestErr := chosen.folder.digest(chosen.txid)
	info, statErr := chosen.folder.disk.Stat(chosen.folder.path(name))
	if err := errors.Join(digestErr, statErr); err != nil {
		s.storage.condemn(chosen, err)
		s.reply(w, r, nil, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment; filename="+name)
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	w.Header().Set(nameHeader, name)
	w.Header().Set(digestHeader, digest)
	w.Header().Set(proofHeader, proof(s.options.Journal.Secret, r, digest))
	limit := s.throttle
	if r.URL.Query().Get("bootstrapstandby") == "true" {
		limit = s.seedingThrottle
	}
	// The last byte waits for the digest: Hadoop's -fetchImage checks the length only.
	body := &heldBackWriter{w: s.throttled(w, r, limit)}
	if err = chosen.folder.source(chosen.txid)(body); err == nil {
		_, _ = body.w.Write(body.last) // The receiver sees a short body.
	} else if errors.Is(err, image.ErrCorrupt) {
		s.storage.condemn(chosen, err)
	}
}

// heldBackWriter passes on all but the last byte.
type heldBackWriter struct {
	w    io.Writer
	last []byte
}

func (h *heldBackWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	for _, part := range [][]byte{h.last, p[:len(p)-1]} {
		if _, err := h.w.Write(part); err != nil {
			return 0, err
		}
	}
	h.last = append(h.last[:0], p[len(p)-1])
	return len(p), nil
}

// newThrottle limits bytes per second, over all transfers. Zero is no limit.
func newThrottle(perSecond int64) *rate.Limiter {
	if perSecond <= 0 {
		return rate.NewLimiter(rate.Inf, maxSendBytes)
	}
	return rate.NewLimiter(rate.Limit(perSecond), int(min(1+perSecond/sendsPerSecond, maxSendBytes)))
}

func (s *Service) throttled(w http.ResponseWriter, r *http.Request, limit *rate.Limiter) io.Writer {
	control := http.NewResponseController(w)
	return writerFunc(func(p []byte) (int, error) {
		for chunk := range slices.Chunk(p, limit.Burst()) {
			if err := limit.WaitN(r.Context(), len(chunk)); err != nil {
				return 0, err
			}
			if err := control.SetWriteDeadline(time.Now().Add(s.options.TransferTimeout)); err != nil {
				return 0, err
			}
			if _, err := w.Write(chunk); err != nil {
				return 0, err
			}
			if err := control.Flush(); err != nil {
				return 0, err
			}
		}
		return len(p), nil
	})
}
