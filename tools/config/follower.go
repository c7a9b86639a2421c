package config

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
)

// upJournal is where `tuskfs up` keeps its log with the default ports.
const upJournal = journalScheme + "127.0.0.1:9900;127.0.0.1:9903;127.0.0.1:9906/" + LocalNameservice

// FileSystemLog is how a program that is no NameNode reaches the file system's history.
type FileSystemLog struct {
	URI       string
	Journal   journal.Options
	NameNodes checkpoint.NameNodes
}

// FileSystemLog works with a client's settings, if they name the journal and the secret file.
// Like DefaultFS, it takes settings that name no cluster for those of a default `tuskfs up`.
func (c *Config) FileSystemLog() (FileSystemLog, error) {
	r := c.read()
	log := FileSystemLog{Journal: r.journal()}
	log.NameNodes = r.imageSource()
	log.NameNodes.Secret = log.Journal.Secret
	var inner bool
	log.URI, inner = r.journalURI()
	if inner && cmp.Or(r.given(keyDefaultFS), r.given(keyRPCAddress), r.nameservice(), r.given("dfs.journalnode.rpc-address")) == "" {
		log.URI = upJournal
	}
	for _, node := range r.nameNodes("") {
		log.NameNodes.Addresses = append(log.NameNodes.Addresses, node.HTTP)
	}
	return log, r.err()
}

// Open connects to the journal as a reader.
func (l FileSystemLog) Open(ctx context.Context) (*journal.Log, error) {
	log, err := journal.Open(ctx, l.URI, l.Journal)
	if err != nil {
		return nil, fmt.Errorf("%w\nThe journal's address and secret come from the settings. Set HADOOP_CONF_DIR to the cluster's, "+
			"which `tuskfs up` prints when it is ready", err)
	}
	return log, nil
}
