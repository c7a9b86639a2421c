package pipeline

import (
	"fmt"
	"runtime/debug"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Contain turns a panic into an error, so that a fault in serving one connection ends only that connection.
func (s *Service) Contain(serve func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.options.Log.Error("a transfer panicked", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in the DataNode: %v", cause)
		}
	}()
	return serve()
}

// contain fails the pipeline if one of its two goroutines panics, which ends the other.
func (h *hop) contain(work func()) {
	if err := h.service.Contain(func() error { work(); return nil }); err != nil {
		h.fail(err, wire.Status_ERROR)
	}
}
