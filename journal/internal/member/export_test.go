package member

import "time"

// Park makes a read wait, as if it had come before its records were committed.
func (h *Host) Park(call Call, until time.Time) {
	l := h.find(call.Log)
	l.readers.waiting = append(l.readers.waiting, waiter{call, until})
}
