package fleet

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

func write(t *testing.T, file, content string) string {
	t.Helper()
	if err := os.WriteFile(file, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return file
}

func tempFile(t *testing.T, content string) string {
	return write(t, filepath.Join(t.TempDir(), "file"), content)
}

func refresh(t *testing.T, f *Fleet) {
	t.Helper()
	if err := f.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestHostLists(t *testing.T) {
	list, err := readHostList(t.Context(), tempFile(t, "\ufeff127.0.0.2 127.0.0.3:7 # 127.0.0.4\r\n\r\n\tLocalHost:8\n[::2]:9 0::3"))
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[event.Address]bool{
		{IP: "127.0.0.2", TransferPort: 1}: true, {IP: "127.0.0.3", TransferPort: 7}: true, {IP: "127.0.0.3", TransferPort: 1}: false,
		{IP: "127.0.0.4"}: false, {IP: "127.0.0.1", TransferPort: 8}: true, {Hostname: "localhost", TransferPort: 8}: true,
		{IP: "::2", TransferPort: 9}: true, {IP: "::3", TransferPort: 1}: true,
	} {
		if list.has(address) != want {
			t.Errorf("%+v: listed is %v", address, !want)
		}
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	for want, o := range map[string]Options{
		`line 2: "127.0.0.1:port" is not HOST`: {IncludeFile: tempFile(t, "127.0.0.1\n127.0.0.1:port")},
		`line 1: "[{\"hostName\":" is not`:     {ExcludeFile: tempFile(t, `[{"hostName": "a"}]`)},
		"absent-list":                          {ExcludeFile: filepath.Join(t.TempDir(), "absent-list")},
		"line 1: want a host and a rack":       {Topology: Topology{Table: tempFile(t, "127.0.0.1")}},
		"absent-script":                        {Topology: Topology{Script: filepath.Join(t.TempDir(), "absent-script")}},
	} {
		if _, err := Start(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyIncludedHostsJoin(t *testing.T) {
	b := newTestbed(t, 1)
	include := tempFile(t, "127.0.1.1")
	f := b.fleet(1, func(o *Options) { o.IncludeFile = include })
	first, second := b.host(""), b.host("")
	if _, err := second.link.Admitted(t.Context()); err == nil || !strings.Contains(err.Error(), "dfs.hosts") {
		t.Errorf("admission of an unlisted host: %v", err)
	}
	b.awaitReports(f, 1)
	write(t, include, "127.0.1.2")
	refresh(t, f)
	b.awaitReports(f, 1)
	if nodes := f.Nodes(); len(nodes) != 1 || nodes[0].Address != second.address || !f.Node(first.address.ID).Dead {
		t.Errorf("nodes after the change: %v", nodes)
	}
}

func TestANodeIsDecommissionedOnlyOnceItsBlocksAreElsewhere(t *testing.T) {
	b := newTestbed(t, 1)
	exclude := tempFile(t, "")
	f := b.fleet(1, func(o *Options) { o.ExcludeFile = exclude })
	replicas := many(20)
	for _, r := range replicas {
		finish(f, r.Block, 1)
	}
	leaving := b.host("", replicas...)
	open := edit.BlockChange{Block: edit.Block{ID: sample.ID + 100, Stamp: 5}, State: edit.BlockWriting, Replication: 1, Pipeline: ids(leaving)}
	f.Apply([]edit.BlockChange{open}, issued)
	b.awaitReports(f, 1)
	write(t, exclude, leaving.address.IP)
	refresh(t, f)
	state := func() AdminState { f.finishDecommissions(); return f.Node(leaving.address.ID).Admin }
	if state() != Decommissioning || len(f.Choose(Placement{Count: 1})) != 0 {
		t.Fatal("with nowhere to copy to, the node is not decommissioning")
	}
	heir := b.host("")
	eventually(t, "the copies", func() bool { return len(heir.Replicas()) == len(replicas) && f.Totals().UnderReplicated == 0 })
	if state() != Decommissioning || !f.HoldsUpDecommission(open.Pipeline) {
		t.Fatal("a block being written did not hold the node")
	}
	open.State = edit.BlockGone
	f.Apply([]edit.BlockChange{open}, issued)
	eventually(t, "the end", func() bool { return state() == Decommissioned })
	if len(leaving.Replicas()) != len(replicas) {
		t.Error("the retired node's replicas were deleted")
	}
	write(t, exclude, "")
	refresh(t, f)
	eventually(t, "the trim after its return", func() bool { return len(leaving.Replicas())+len(heir.Replicas()) == len(replicas) })
}

func TestRacksComeFromATableOrAScript(t *testing.T) {
	for name, topology := range map[string]Topology{
		"table":  {Table: tempFile(t, "# racks\r\n127.0.1.1 /one\r\nDN2\ttwo/\r\n127.0.1.4 /four\r\n")},
		"script": {Script: tempFile(t, "#!/bin/sh\nfor h; do case $h in *.1) echo /one;; *.2) echo two;; *) echo /default-rack;; esac; done\n")},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "script" && runtime.GOOS == "windows" {
				t.Skip("needs sh")
			}
			b := newTestbed(t, 1)
			f := b.fleet(1, func(o *Options) { o.Topology = topology })
			want := map[*host]string{b.host(""): "/one", b.host(""): "/two", b.host(""): DefaultRack, b.host("own"): "/own"}
			eventually(t, "the racks", func() bool { return writable(f) == len(want) })
			for h, rack := range want {
				if got := f.Node(h.address.ID).Rack; got != rack {
					t.Errorf("%s is on %s, want %s", h.address.IP, got, rack)
				}
			}
		})
	}
}
