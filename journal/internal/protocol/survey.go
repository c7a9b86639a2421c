package protocol

import "slices"

// Summary is what the survey replies of a majority prove.
type Summary struct {
	// Newest is the newest segment; its Last is as far as it is known to be committed.
	Newest Span
	// End bounds what a live writer may have had acknowledged. With no lease it is Newest.Last.
	End txid
}

// Summarize takes one survey reply for each member, or nil.
func Summarize(replies []*Reply) Summary {
	var best Reply
	var committed txid
	var leased bool
	for _, r := range replies {
		if r == nil {
			continue
		}
		committed, leased = max(committed, r.Committed), leased || r.LeaseLeft > 0
		if compareCopies(r, &best) > 0 {
			best = *r
		}
	}
	// What a majority synced is committed, whether or not its writer lived to say
	// so. But a member that has promised a later epoch may have been given its
	// copy by a recovery that failed.
	var held []txid
	var own txid
	for _, r := range replies {
		if r != nil && r.Segment.Same(best.Segment) {
			own = max(own, min(r.Committed, r.Segment.Last))
			if r.Promised == r.Segment.Epoch {
				held = append(held, r.Segment.Last)
			}
		}
	}
	if spare := len(held) - Majority(len(replies)); spare >= 0 {
		slices.Sort(held)
		own = max(own, held[spare])
	}
	summary := Summary{Newest: best.Segment, End: max(committed, own)}
	summary.Newest.Last = own
	if leased {
		summary.End = max(summary.End, best.Segment.Last)
	}
	return summary
}

// Voters counts the members that answered a survey and vote.
func Voters(replies []*Reply) (n int) {
	for _, r := range replies {
		if r != nil && r.State.Voting {
			n++
		}
	}
	return n
}

// ListFiles surveys one member through call, with all pages of its files.
func ListFiles(call func(Request) (*Reply, error)) (*Reply, error) {
	var files []File
	for from := txid(1); ; from = files[len(files)-1].Last + 1 {
		reply, err := call(Request{Op: OpSurvey, From: from})
		if err == nil {
			err = reply.Err()
		}
		if err != nil {
			return nil, err
		}
		files = append(files, reply.State.Files...)
		if len(reply.State.Files) < MaxListedFiles {
			reply.State.Files = files
			return reply, nil
		}
	}
}
