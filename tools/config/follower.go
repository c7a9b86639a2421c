package config

import (
	"context"
	"fmt"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
)

// FileSystemLog is how a program that is no NameNode reaches the file system's history.
type FileSystemLog struct {
	URI       string
	Journal   journal.Options
	NameNodes checkpoint.NameNodes
}

// FileSystemLog works with a client's settings, if they name the journal and the secret file.
func (c *Config) FileSystemLog() (FileSystemLog, error) {
	r := c.read()
	log := FileSystemLog{Journal: r.journal()}
	log.NameNodes = r.imageSource()
	log.NameNodes.Secret = log.Journal.Secret
	log.URI, _ = r.journalURI()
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
