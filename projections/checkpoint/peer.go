package checkpoint

import (
	"cmp"
	"context"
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

// NameNodes reach each other directly, whatever proxy the environment names, and never follow a redirect.
var httpClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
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
func survey(ctx context.Context, addresses []string) ([]peer, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	peers, errs := make([]peer, len(addresses)), make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() {
			if errs[i] = ask(ctx, http.MethodGet, address, "status=1", "", &peers[i]); errs[i] == nil {
				peers[i].Address = address
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(peers, func(p peer) bool { return p.Address == "" || len(p.Images) == 0 }), errors.Join(errs...)
}

// ownPeers surveys the other NameNodes, and returns those that answer and share this one's history.
func (s *Storage) ownPeers(ctx context.Context) []peer {
	peers, err := survey(ctx, s.options.Peers)
	if err != nil {
		s.options.Log.Debug("a NameNode does not answer", "error", err)
	}
	return slices.DeleteFunc(peers, func(p peer) bool { return p.Identity != s.identity })
}

func ask(ctx context.Context, method, address, query, token string, reply any) error {
	response, err := request(ctx, method, address, query, token)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(reply); err != nil {
		return fmt.Errorf("%s does not answer as a TuskFS NameNode: %w", address, err)
	}
	return nil
}

func request(ctx context.Context, method, address, query, token string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, "http://"+address+Path+"?"+query, nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		r.Header.Set("Authorization", token)
	}
	response, err := httpClient.Do(r)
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

// peerSource downloads a NameNode's image. Seeding a NameNode that cannot run without it has a throttle of its own.
func peerSource(ctx context.Context, address string, txid uint64, seeding bool, timeout time.Duration) source {
	query := fmt.Sprintf("getimage=1&txid=%d&bootstrapstandby=%s", txid, strconv.FormatBool(seeding))
	return func(w io.Writer) error {
		return download(ctx, address, query, timeout, func(_ string, body source) error { return body(w) })
	}
}

// Download fetches the newest image from a NameNode's HTTP address, and hands save its file name and a function that
// writes its bytes and checks their digest. It gives up when nothing arrives for the length of timeout.
func Download(ctx context.Context, address string, timeout time.Duration, save func(name string, body func(io.Writer) error) error) error {
	return download(ctx, address, "getimage=1&txid=latest", timeout, func(name string, body source) error { return save(name, body) })
}

func download(ctx context.Context, address, query string, timeout time.Duration, save func(name string, body source) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(timeout, func() {
		cancel(fmt.Errorf("%s sent nothing for %v (dfs.image.transfer.timeout)", address, timeout))
	})
	defer watchdog.Stop()
	response, err := request(ctx, http.MethodGet, address, query, "")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	name, digest, body := response.Header.Get(nameHeader), response.Header.Get(digestHeader), response.Body
	if _, ok := parseImageName(name); !ok {
		return fmt.Errorf("%s offers %.80q, which is not the name of an image", address, name)
	}
	return save(name, func(w io.Writer) error {
		err := copyChecked(writerFunc(func(p []byte) (int, error) {
			watchdog.Stop() // Our own disk's delays are not the sender's.
			defer watchdog.Reset(timeout)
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
		failure := s.add(p.newest(), peerSource(ctx, p.Address, p.newest(), seeding, s.options.TransferTimeout))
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
