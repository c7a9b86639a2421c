package users

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
)

func TestAnOverlongNameIsNeitherLookedUpNorKept(t *testing.T) {
	d := New(Settings{CacheTime: time.Hour}, time.Now, slog.New(slog.DiscardHandler))
	if groups := d.Groups(strings.Repeat("n", namespace.MaxNameLength+1)); groups != nil || len(d.cache) > 0 {
		t.Errorf("got %v, and %d names are kept", groups, len(d.cache))
	}
}

func TestLookUpsPastTheLimitWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New(Settings{CacheTime: time.Hour}, time.Now, slog.New(slog.DiscardHandler))
		for range maxLookups {
			d.asking <- struct{}{}
		}
		answered := make(chan []string, 1)
		go func() { answered <- d.Groups("nobody-of-this-name") }()
		if synctest.Wait(); len(answered) > 0 {
			t.Fatal("the system was asked")
		}
		<-d.asking
		<-answered
	})
}
