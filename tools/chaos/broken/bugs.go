package main

// A bug is put into one build, and must fail a campaign with the right finding.
type bug struct {
	name    string
	file    string
	changes []change
	flags   string // The campaign's.
	finding string // A regular expression.
}

// A change replaces a text that its file has once.
type change struct{ from, to string }

var bugs = []bug{
	{
		name: "early-reply", // The active answers before the journal has committed.
		file: "projections/namenode/term.go",
		changes: []change{
			{"var idle bool\n\tswitch {\n", "idle := true\n\tswitch {\n\tcase idle:\n"},
			{"view, sealed := t.n.View(), t.seal()", "view, sealed := t.tree.View(), t.seal()"},
		},
		flags:   "-faults partition:nn,delay:nn",
		finding: "are not linearizable",
	},
	{
		name: "no-epoch-check", // A JournalNode takes the records and the renewals of a writer whose epoch is over.
		file: "journal/internal/member/gate.go",
		changes: []change{
			{"case r.Epoch < g.promise.Epoch:\n\t\treturn protocol.Fenced", "case r.Epoch < g.promise.Epoch:"},
			{"case r.Token == g.promise.Token && g.saved", "case r.Epoch < g.promise.Epoch:\n\tcase r.Token == g.promise.Token && g.saved"},
		},
		flags:   "-faults freeze:nn,partition:nn",
		finding: "are not linearizable|a file is lost|different digests",
	},
	{
		name:    "no-sync-on-close",
		file:    "blocks/store/sync.go",
		changes: []change{{"sync || w.named || !s.options.SkipSyncOnClose", "sync || w.named"}},
		flags:   "-faults power-all -D dfs.namenode.safemode.threshold-pct=0", // Or safe mode would stop the round first.
		finding: "synced bytes are lost|is on 0 DataNodes|corrupt: true",
	},
	{
		name:    "no-state-ids", // The observer answers from whatever it has.
		file:    "projections/namenode/gate.go",
		changes: []change{{"int64(view.Txid()) < seen {", "false {"}},
		flags:   "-faults delay:nn,partition:nn",
		finding: "an observer's read",
	},
	{
		name:    "no-retry-record",
		file:    "namespace/retry.go",
		changes: []change{{"t.v.tables[retryTable+i].Complete(k); ok {", "t.v.tables[retryTable+i].Complete(k); ok && false {"}},
		flags:   "-faults one-way:nn,delay:nn",
		finding: "are not linearizable|nothing stood in the way",
	},
}
