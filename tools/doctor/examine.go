package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/nameserver"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	answerTimeout = 10 * time.Second
	lookAgain     = 250 * time.Millisecond
	// maxAnswerBytes has room for the figures of 100,000 DataNodes.
	maxAnswerBytes = 64 << 20
)

// cluster is all that the checks know.
type cluster struct {
	options
	misspelt []config.Misspelling
	client   client.Options

	nameNodes []nameNode
	lead      nameserver.Stats // The active's, or else any NameNode's. Zero if none answers.
	// mark is what had been committed at the first look. Under load everybody is a moment behind, so only one that
	// fails to reach this lags.
	mark uint64
}

type nameNode struct {
	config.NameNodeAddress
	nameserver.Stats
	err error
}

func (n nameNode) String() string { return strings.TrimSpace("NameNode "+n.ID) + " at " + n.HTTP }

// examine looks again for as long as what it sees may be a passing moment: a lag, or an election.
func examine(ctx context.Context, settings *config.Config, o options) (*cluster, error) {
	c := &cluster{options: o, misspelt: settings.Misspellings()}
	addresses, err := settings.NameNodeAddresses("")
	if err != nil {
		return nil, err
	}
	web, webErr := settings.HTTPClient()
	if c.client, err = settings.Client(""); err != nil || webErr != nil {
		return nil, errors.Join(err, webErr)
	}
	for _, address := range addresses {
		c.nameNodes = append(c.nameNodes, nameNode{NameNodeAddress: address})
	}
	c.look(ctx, web)
	for _, node := range c.answered() {
		c.mark = max(c.mark, node.Txid, uint64(node.Journal.Committed))
	}
	for end := time.Now().Add(o.patience); c.unsettled() && time.Now().Before(end); c.look(ctx, web) {
		if err := clock.Sleep(ctx, clock.Real{}, lookAgain); err != nil {
			return nil, err
		}
	}
	return c, ctx.Err()
}

func (c *cluster) look(ctx context.Context, web port.Client) {
	var asking sync.WaitGroup
	for i := range c.nameNodes {
		if node := &c.nameNodes[i]; node.err == nil {
			asking.Go(func() { node.Stats, node.err = ask(ctx, web, node.HTTP) })
		}
	}
	asking.Wait()
	c.lead = nameserver.Stats{}
	for i, node := range c.answered() {
		if i == 0 || node.Role == namenode.Active {
			c.lead = node.Stats
		}
	}
}

func ask(ctx context.Context, web port.Client, address string) (stats nameserver.Stats, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	answer, err := web.Get(ctx, address, "/stats")
	if err != nil {
		return stats, err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return stats, fmt.Errorf("/stats answers %q", answer.Status)
	}
	if err := json.NewDecoder(io.LimitReader(answer.Body, maxAnswerBytes)).Decode(&stats); err != nil {
		return stats, fmt.Errorf("reading /stats: %w", err)
	}
	if stats.Role == "" {
		return stats, errors.New("what answers there is no TuskFS NameNode")
	}
	return stats, nil
}

func (c *cluster) answered() []nameNode {
	return slices.DeleteFunc(slices.Clone(c.nameNodes), func(node nameNode) bool { return node.err != nil })
}

func (c *cluster) unsettled() bool {
	return c.leaderless() || slices.ContainsFunc(c.answered(), c.nameNodeLags) || slices.ContainsFunc(c.lead.Journal.Members, c.memberLags)
}

func (c *cluster) leaderless() bool { return len(c.answered()) > 0 && c.lead.Role != namenode.Active }

func (c *cluster) nameNodeLags(node nameNode) bool { return node.Txid < c.mark }

// memberLags also sees a hole among old records, which Lag counts.
func (c *cluster) memberLags(member journal.MemberStatus) bool {
	committed := uint64(c.lead.Journal.Committed)
	return member.Error == "" && member.Lag > committed-min(committed, c.mark)
}
