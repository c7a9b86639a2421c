package feed

// Stats are a feed's figures.
type Stats struct {
	Txid    uint64 `json:"txid"`             // The stream has every change up to it.
	Changes uint64 `json:"changes"`          // Published since the start.
	HeldUp  string `json:"heldUp,omitempty"` // Why it cannot publish now.
}

// Stats takes no lock.
func (f *Feed) Stats() Stats {
	s := Stats{Txid: f.txid.Load(), Changes: f.changes.Load()}
	if reason := f.heldUp.Load(); reason != nil {
		s.HeldUp = (*reason).Error()
	}
	return s
}
