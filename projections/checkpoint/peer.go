package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal/port"
)

const (
	// Path is where a NameNode's HTTP port mounts its [Service].
	Path = "/imagetransfer"

	// Hadoop's `dfsadmin -fetchImage` reads these two.
	nameHeader   = "X-Image-Edits-Name"
	digestHeader = "X-MD5-Digest"

	askTimeout    = 5 * time.Second
	maxReplyBytes = 1 << 20
	maxErrorBytes = 4 << 10
)

// NameNodes says how to reach NameNodes for their images.
type NameNodes struct {
	Addresses []string
	Client    port.Client
	// Secret is what they must prove to have. Without it any answer is believed, as by Hadoop's -fetchImage.
	Secret []byte
	// Timeout is how long a download may stall.
	Timeout time.Duration
}

func (o Options) peers() NameNodes {
	return NameNodes{Addresses: o.Peers, Client: o.Client, Secret: o.Journal.Secret, Timeout: o.TransferTimeout}
}

// A peer is another NameNode, as it describes itself.
type peer struct {
	Address  string `json:"-"`
	Identity Identity
	Role     Role
	Images   []Image // Oldest first, and never empty.
	// PastFrom is the oldest image that it keeps for [History], if any.
	PastFrom *uint64
}

func (p peer) newest() uint64 { return p.Images[len(p.Images)-1].Txid }

// survey asks all the addresses at once. The error describes those that gave no answer.
func (n NameNodes) survey(ctx context.Context) ([]peer, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	peers, errs := make([]peer, len(n.Addresses)), make([]error, len(n.Addresses))
	var asking sync.WaitGroup
	for i, address := range n.Addresses {
		asking.Go(func() {
			if errs[i] = n.ask(ctx, http.MethodGet, address, "status=1", "", &peers[i]); errs[i] == nil {
				peers[i].Address = address
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(peers, func(p peer) bool { return p.Address == "" || len(p.Images) == 0 }), errors.Join(errs...)
}

// ownPeers surveys the other NameNodes, and returns those that answer and share this one's history.
func (s *Storage) ownPeers(ctx context.Context) []peer {
	peers, err := s.options.peers().survey(ctx)
	if err != nil {
		s.options.Log.Debug("a NameNode does not answer", "error", err)
	}
	return slices.DeleteFunc(peers, func(p peer) bool { return p.Identity != s.identity })
}

func (n NameNodes) ask(ctx context.Context, method, address, query, token string, reply any) error {
	response, err := n.request(ctx, method, address, query, token)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err == nil {
		err = json.Unmarshal(body, reply)
	}
	if err != nil {
		return fmt.Errorf("%s does not answer as a TuskFS NameNode: %w", address, err)
	}
	return n.checkProof(response, string(body))
}

func (n NameNodes) request(ctx context.Context, method, address, query, token string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, n.Client.URL(address, Path+"?"+query), nil)
	if err != nil {
		return nil, err
	}
	r.Header.Set(challengeHeader, rand.Text())
	if token != "" {
		r.Header.Set("Authorization", token)
	}
	response, err := n.Client.Do(r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // The status alone will do.
		return nil, fmt.Errorf("%s: %s: %q", r.URL, response.Status, strings.TrimSpace(string(text)))
	}
	return response, nil
}

// image downloads a NameNode's image. Seeding a NameNode that cannot run without it has a throttle of its own.
func (n NameNodes) image(ctx context.Context, address string, txid uint64, seeding bool) source {
	query := fmt.Sprintf("getimage=1&txid=%d&bootstrapstandby=%s", txid, strconv.FormatBool(seeding))
	return func(w io.Writer) error {
		return n.download(ctx, address, query, func(_ string, body source) error { return body(w) })
	}
}

// Download fetches the newest image from a NameNode's HTTP address, and hands save its file name and a function that
// writes its bytes and checks their digest.
func (n NameNodes) Download(ctx context.Context, address string, save func(name string, body func(io.Writer) error) error) error {
	return n.download(ctx, address, "getimage=1&txid=latest", func(name string, body source) error { return save(name, body) })
}

func (n NameNodes) download(ctx context.Context, address, query string, save func(name string, body source) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(n.Timeout, func() {
		cancel(fmt.Errorf("%s sent nothing for %v (dfs.image.transfer.timeout)", address, n.Timeout))
	})
	defer watchdog.Stop()
	response, err := n.request(ctx, http.MethodGet, address, query, "")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	name, digest, body := response.Header.Get(nameHeader), response.Header.Get(digestHeader), response.Body
	if _, ok := parseImageName(name); !ok {
		return fmt.Errorf("%s offers %.80q, which is not the name of an image", address, name)
	}
	if err := n.checkProof(response, digest); err != nil {
		return err
	}
	return save(name, func(w io.Writer) error {
		err := copyChecked(writerFunc(func(p []byte) (int, error) {
			watchdog.Stop() // Our own disk's delays are not the sender's.
			defer watchdog.Reset(n.Timeout)
			return w.Write(p)
		}), body, digest)
		if err != nil {
			return fmt.Errorf("%s from %s: %w", name, address, err)
		}
		return nil
	})
}

// fetchNewer takes over the newest of the peers' images that is at least of txid oldest, trying one peer after another.
func (s *Storage) fetchNewer(ctx context.Context, peers []peer, oldest uint64, seeding bool) (fetched bool, err error) {
	for _, p := range newestFirst(peers) {
		if p.newest() < oldest {
			break
		}
		failure := s.add(p.newest(), s.options.peers().image(ctx, p.Address, p.newest(), seeding))
		if failure == nil {
			s.options.Log.Info("fetched an image", "txid", p.newest(), "from", p.Address)
			return true, nil
		}
		err = errors.Join(err, failure)
	}
	return false, err
}

func newestFirst(peers []peer) []peer {
	return slices.SortedStableFunc(slices.Values(peers), func(a, b peer) int { return cmp.Compare(b.newest(), a.newest()) })
}
