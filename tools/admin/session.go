package admin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// statusTimeout bounds the wait for a NameNode's role, so that a frozen one does not hide the others.
const statusTimeout = 5 * time.Second

// A session is one run of a command, on one cluster.
type session struct {
	*cli.Env
	authority string // The cluster, as a URI names it. Empty is the default file system.

	// Set by connect.
	client *client.Client
	nodes  []config.NameNodeAddress
}

func (s *session) printf(format string, args ...any) { fmt.Fprintf(s.Stdout, format, args...) }

func (s *session) warnf(format string, args ...any) { fmt.Fprintf(s.Stderr, format, args...) }

func (s *session) connect() (err error) {
	if s.authority == "" {
		uri, err := s.Config.DefaultFS()
		if err != nil {
			return err
		}
		if uri.Scheme != "hdfs" {
			return fmt.Errorf("FileSystem %s is not an HDFS file system", uri)
		}
		s.authority = uri.Host
	}
	if s.nodes, err = s.Config.NameNodeAddresses(s.authority); err != nil {
		return err
	}
	options, err := s.Config.Client(s.authority)
	if err != nil {
		return err
	}
	s.client, err = client.New(options)
	return err
}

func (s *session) close() {
	if s.client != nil {
		_ = s.client.Close() // Every call has had its answer.
	}
}

// connected makes a verb of a function that needs the client.
func connected(run func(context.Context, *session, []string) error) func(context.Context, *session, []string) error {
	return func(ctx context.Context, s *session, args []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		return run(ctx, s, args)
	}
}

// connectTo connects to the cluster that a path or URI names, and returns the absolute path.
func (s *session) connectTo(name string) (string, error) {
	if scheme, rest, isURI := strings.Cut(name, "://"); isURI && !strings.Contains(scheme, "/") {
		if scheme != "hdfs" {
			return "", fmt.Errorf("Invalid filesystem for path %s: needed scheme hdfs, but got: %s", name, scheme)
		}
		s.authority, name, _ = strings.Cut(rest, "/")
		name = "/" + name
	}
	if err := s.connect(); err != nil {
		return "", err
	}
	if path.IsAbs(name) {
		return path.Clean(name), nil
	}
	return path.Join("/user", s.client.User(), name), nil
}

func (s *session) highlyAvailable() bool { return s.nodes[0].ID != "" }

func (s *session) uri() string { return (&url.URL{Scheme: "hdfs", Host: s.authority}).String() }

func (s *session) status(ctx context.Context, node config.NameNodeAddress) (client.ServiceStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return s.client.NameNode(node.RPC).Status(ctx)
}

func (s *session) active(ctx context.Context) (config.NameNodeAddress, error) {
	if !s.highlyAvailable() {
		return s.nodes[0], nil
	}
	// The client waits out an election, which asking for roles would not.
	if _, err := s.client.Space(ctx); err != nil {
		return config.NameNodeAddress{}, err
	}
	for _, node := range s.nodes {
		if status, err := s.status(ctx, node); err == nil && status.Role == client.Active {
			return node, nil
		}
	}
	return config.NameNodeAddress{}, errors.New("no NameNode is active")
}

// onEach calls every NameNode, and prints each outcome. Under high availability the line names the NameNode, after the
// preposition, and one that fails does not stop the others.
func (s *session) onEach(action, preposition string, call func(client.NameNode) (outcome string, err error)) error {
	var errs []error
	for _, node := range s.nodes {
		outcome, err := call(s.client.NameNode(node.RPC))
		switch {
		case err != nil && s.highlyAvailable():
			s.warnf("%s failed for %s\n", action, node.RPC)
		case s.highlyAvailable():
			s.printf("%s %s %s\n", outcome, preposition, node.RPC)
		case err == nil:
			s.printf("%s\n", outcome)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
