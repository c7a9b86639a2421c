// Kv is a replicated key-value store with failover, built on the journal alone.
//
// Start several on one log. Each follows it; the one that holds the lease serves, and the others answer 503.
//
//	go run ./journal/examples/kv -log 'qjournal://a;b;c/kv' -secret FILE -listen 127.0.0.1:7001
//	curl -X PUT -d blue 127.0.0.1:7001/colour
//	curl 127.0.0.1:7001/colour
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/journal"
)

const maxValueBytes = 64 << 10

// A change is one record of the log. Keys are bytes, since JSON would alter a string that is not UTF-8.
type change struct {
	Key, Value []byte
	Delete     bool
}

type store struct {
	writer atomic.Pointer[journal.Writer] // The latest that this replica won.

	mu       sync.Mutex
	advanced sync.Cond
	applied  journal.Txid
	values   map[string][]byte
}

func main() {
	uri := flag.String("log", "", "the log's qjournal:// URI")
	secretFile := flag.String("secret", "", "the file with the members' secret")
	address := flag.String("listen", "127.0.0.1:7001", "where to serve HTTP")
	flag.Parse()
	log.Fatal(run(context.Background(), *uri, *secretFile, *address))
}

func run(ctx context.Context, uri, secretFile, address string) error {
	secret, err := os.ReadFile(secretFile)
	if err != nil {
		return err
	}
	options := journal.Options{Secret: bytes.TrimSpace(secret), Application: "kv"}
	changes, err := journal.Open(ctx, uri, options)
	if errors.Is(err, journal.ErrNotFound) {
		if err = journal.Create(ctx, uri, options, journal.CreateOptions{}); err == nil || errors.Is(err, journal.ErrExists) {
			changes, err = journal.Open(ctx, uri, options)
		}
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())

	s := &store{values: map[string][]byte{}}
	s.advanced.L = &s.mu
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{key}", s.get)
	routes.HandleFunc("PUT /{key}", s.change)
	routes.HandleFunc("DELETE /{key}", s.change)
	failure := make(chan error)
	go func() { failure <- s.follow(ctx, changes) }()
	go func() { failure <- s.campaign(ctx, changes) }()
	go func() { failure <- (&http.Server{Handler: routes, ReadTimeout: time.Minute}).Serve(listener) }()
	return <-failure
}

// follow is all that changes the values, on the leader too.
func (s *store) follow(ctx context.Context, changes *journal.Log) error {
	for batch, err := range changes.Follow(ctx, 1) {
		for _, record := range batch.Records {
			err = errors.Join(err, s.apply(record))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *store) apply(record journal.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !record.Marker {
		var c change
		if err := json.Unmarshal(record.Data, &c); err != nil {
			return err
		}
		if s.values[string(c.Key)] = c.Value; c.Delete {
			delete(s.values, string(c.Key))
		}
	}
	s.applied = record.Txid
	s.advanced.Broadcast()
	return nil
}

func (s *store) awaitApplied(txid journal.Txid) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.applied < txid {
		s.advanced.Wait()
	}
}

// campaign leads whenever it can. The marker comes after all that earlier leaders committed.
func (s *store) campaign(ctx context.Context, changes *journal.Log) error {
	for {
		writer, err := changes.Acquire(ctx)
		if err != nil {
			return err
		}
		s.awaitApplied(writer.Marker())
		s.writer.Store(writer)
		<-writer.Done()
	}
}

// leader refuses the request unless the lease is this replica's, so that no other can have newer values.
func (s *store) leader(w http.ResponseWriter) *journal.Writer {
	writer := s.writer.Load()
	if writer == nil || !writer.Leased() {
		http.Error(w, "not the leader: try another replica", http.StatusServiceUnavailable)
		return nil
	}
	return writer
}

func (s *store) get(w http.ResponseWriter, r *http.Request) {
	if s.leader(w) == nil {
		return
	}
	s.mu.Lock()
	value, found := s.values[r.PathValue("key")]
	s.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(value) // Fails only if the caller has left.
}

func (s *store) change(w http.ResponseWriter, r *http.Request) {
	value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxValueBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	writer := s.leader(w)
	if writer == nil {
		return
	}
	record, _ := json.Marshal(change{Key: []byte(r.PathValue("key")), Value: value, Delete: r.Method == http.MethodDelete})
	txid, err := writer.Append(r.Context(), record)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError) // With journal.ErrInDoubt it may yet take effect.
		return
	}
	s.awaitApplied(txid)
}
