package token

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/fuzzing"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const block = edit.FirstBlockID

var (
	here    = event.Identity{Cluster: "cluster", Pool: "pool"}
	expiry  = time.Unix(1_800_000_000, 0)
	reading = Grant{Access: Read, Expiry: expiry}
)

func keysOf(t testing.TB, secret string) *Keys {
	keys, err := NewKeys([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestATokenAllowsOneThing(t *testing.T) {
	issuer, checker := keysOf(t, "secret"), keysOf(t, "secret")
	const foreign = "not issued for"
	for name, c := range map[string]struct {
		token *wire.Token
		cause string
	}{
		"good":            {issuer.Issue(here, block, reading), ""},
		"good for years":  {issuer.Issue(here, block, Grant{Read, expiry.AddDate(200, 0, 0)}), ""},
		"nil":             {nil, "has no"},
		"empty":           {issuer.Issue(here, block, Grant{}), "has no"},
		"short":           {message([]byte{version}), "not of a form"},
		"expired":         {issuer.Issue(here, block, Grant{Read, expiry.Add(-time.Second)}), "expired at 2027-01-15T07:59:59Z"},
		"to write":        {issuer.Issue(here, block, Grant{Write, expiry}), "another operation"},
		"another block":   {issuer.Issue(here, block+1, reading), foreign},
		"another cluster": {issuer.Issue(event.Identity{Cluster: "other", Pool: here.Pool}, block, reading), foreign},
		"another pool":    {issuer.Issue(event.Identity{Cluster: here.Cluster, Pool: "other"}, block, reading), foreign},
		"another secret":  {keysOf(t, "other").Issue(here, block, reading), foreign},
	} {
		err := checker.Check(c.token, here, block, Read, expiry)
		if (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want %q", name, err, c.cause)
		}
	}
	if _, err := NewKeys(nil); err == nil {
		t.Error("keys were made from no secret")
	}
}

func TestEveryBitCounts(t *testing.T) {
	keys := keysOf(t, "secret")
	for bit := range 8 * len(keys.Issue(here, block, reading).GetPassword()) {
		token := keys.Issue(here, block, reading)
		token.GetPassword()[bit/8] ^= 1 << (bit % 8)
		for _, access := range []Access{Read, Write, Copy} {
			if keys.Check(token, here, block, access, time.Time{}) == nil {
				t.Errorf("bit %d may be changed", bit)
			}
		}
	}
}

// Daemons of different releases must agree, whichever days' keys each has used. OpenSSL gave the expected tag.
func TestTheFormatIsFixed(t *testing.T) {
	const want = "01016b49d200bb63a12be937b49d6fa884e56fdbf9b6"
	keys := keysOf(t, "secret")
	for day := range 10 {
		keys.Issue(here, block, Grant{Read, expiry.AddDate(0, 0, day+1)})
		if got := hex.EncodeToString(keys.Issue(here, block, reading).GetPassword()); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func FuzzCheck(f *testing.F) {
	keys := keysOf(f, "secret")
	good := keys.Issue(here, block, reading).GetPassword()
	f.Add(good)
	f.Add(good[:headLen])
	f.Fuzz(func(t *testing.T, password []byte) {
		defer fuzzing.Frugal(t, fuzzing.Small, len(password))()
		if err := keys.Check(message(password), here, block, Read, expiry); (err == nil) != bytes.Equal(password, good) {
			t.Fatalf("%x: %v", password, err)
		}
	})
}

func BenchmarkIssue(b *testing.B) {
	keys := keysOf(b, "secret")
	b.ReportAllocs()
	for b.Loop() {
		keys.Issue(here, block, reading)
	}
}
