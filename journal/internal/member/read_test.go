package member_test

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/node"
)

func TestAStepAnswersEveryDaemonButOnlySoManyGuests(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, client := disk.NewMemory(1), journal.Options{Secret: []byte("secret"), Application: "test", Timeouts: journal.Timeouts{Request: time.Minute}}
	n, err := node.Start(node.Options{Disk: store, Dir: "/j", Address: "127.0.0.1:0", Secret: client.Secret})
	check(err)
	uri := "qjournal://" + n.Addr() + "/log"
	check(journal.Create(t.Context(), uri, client, journal.CreateOptions{}))
	log, err := journal.Open(t.Context(), uri, client)
	check(err)
	w, err := log.Acquire(t.Context())
	check(err)
	txid, err := w.Append(t.Context(), make([]byte, 256<<10))
	check(errors.Join(err, w.Release(t.Context()), log.Close(), n.Close()))

	now := time.Now()
	host, err := member.Open(now, member.Config{Disk: store, Dir: "/j", Random: rand.New(rand.NewPCG(1, 1)), Logger: slog.New(slog.DiscardHandler)})
	check(err)
	defer host.Close()
	for _, who := range slices.Concat(slices.Repeat([]string{"guest"}, 20), slices.Repeat([]string{"daemon"}, 10)) {
		host.Park(member.Call{Log: "log", ReplyTo: who, Guest: who == "guest", Request: &protocol.Request{Op: protocol.OpRead, From: txid}}, now.Add(time.Second))
	}
	for step, want := range [][2]int{{8, 10}, {8, 0}, {4, 0}, {0, 0}} {
		answered := map[string]int{}
		for _, answer := range host.Tick(now).Answers {
			answered[answer.To]++
		}
		if got := [2]int{answered["guest"], answered["daemon"]}; got != want {
			t.Errorf("step %d answered %v guests and daemons, want %v", step, got, want)
		}
	}
}
