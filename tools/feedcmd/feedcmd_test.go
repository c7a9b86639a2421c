package feedcmd

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/projections/feed/change"
	"github.com/tuskfs/tuskfs/tools/internal/feedtest"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

type site struct {
	*minicluster.Cluster
	t      testing.TB
	secret []byte
}

func newSite(t testing.TB, o minicluster.Options) site {
	if o.DataNodes = 1; o.Settings == nil {
		o.Settings = map[string]string{"dfs.namenode.fs-limits.min-block-size": "0"}
	}
	s := site{Cluster: minicluster.New(t, o), t: t}
	var err error
	s.secret, err = s.Config().Secret()
	s.must(err)
	return s
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) start(o feed.Options) (*Running, error) {
	o.Address = "127.0.0.1:0"
	return Start(s.t.Context(), s.Config(), o)
}

func (s site) feed(o feed.Options) *Running {
	s.t.Helper()
	running, err := s.start(o)
	s.must(err)
	return running
}

func url(f *Running, as bus.Credentials) string {
	return fmt.Sprintf("nats://%s:%s@%s", as.User, as.Password, f.Addr())
}

func (s site) connect(f *Running, options ...nats.Option) *nats.Conn {
	conn, err := nats.Connect(url(f, bus.ReadOnly(s.secret)), options...)
	s.must(err)
	s.t.Cleanup(conn.Close)
	return conn
}

// purge leaves the journal with none of the edits so far, whatever the cursors say.
func (s site) purge() { s.purgeKeeping(0) }

func (s site) purgeKeeping(forCursors int64) {
	for range 3 {
		s.must(s.Client().MkdirAll(s.t.Context(), fmt.Sprint("/", rand.Uint64()), 0o755))
		_, err := s.Client().NameNode(s.Endpoints("nn1").RPC).SaveNamespace(s.t.Context(), 0, 0)
		s.must(err)
	}
	status, err := s.NameNode("nn1").Journal().Status(s.t.Context())
	s.must(err)
	_, err = s.NameNode("nn1").Journal().Purge(s.t.Context(), status.Committed, forCursors)
	s.must(err)
}

func TestTwoFeedsThatComeAndGoPublishEveryChangeOnce(t *testing.T) {
	t.Parallel()
	s, random := newSite(t, minicluster.Options{HA: true, MemoryDisks: true}), rand.New(rand.NewPCG(1, 1))
	dir, secondDir := t.TempDir(), t.TempDir()
	for round := range 4 {
		feedtest.Work(t, s.Client(), random, 40)
		first := s.feed(feed.Options{Dir: dir, Format: change.Msgpack})
		second := s.feed(feed.Options{Dir: secondDir, Format: change.Msgpack, URL: url(first, bus.ReadWrite(s.secret))})
		feedtest.Work(t, s.Client(), random, 80)
		if round == 1 {
			active, err := s.Active(t.Context())
			s.must(errors.Join(err, s.Restart(t.Context(), active)))
		}
		if round == 3 {
			ops := feedtest.Check(t, s.connect(first), s.Client())
			for _, op := range strings.Fields("exists mkdir create write close append rename delete undelete truncate setOwner setPermission") {
				if ops[op] == 0 {
					t.Errorf("the workload gave no %s: %v", op, ops)
				}
			}
		}
		s.must(errors.Join(second.Close(), first.Close()))
	}
}

func TestAFoldersConsumerGetsAllThatConcernsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, minicluster.Options{MemoryDisks: true})
	f, c, ctx := s.feed(feed.Options{Dir: t.TempDir()}), s.Client(), t.Context()
	defer f.Close()
	s.must(errors.Join(
		c.WriteFile(ctx, "/top/in.box/new", nil), c.WriteFile(ctx, "/top/in/box/other", nil), c.WriteFile(ctx, "/top/other", nil),
		c.Rename(ctx, "/top/other", "/top/in.box/arrived"), c.Rename(ctx, "/top/in.box/new", "/left"),
		c.Rename(ctx, "/top", "/moved"),
	))
	expect := func(subjects []string, want ...string) {
		t.Helper()
		next := feedtest.Consume(t, s.connect(f), subjects...)
		for _, line := range want {
			if c := next(); strings.TrimSpace(fmt.Sprint(c.Op, " ", c.Path, " ", c.Side)) != line {
				t.Fatalf("on %v: got %+v, want %s", subjects, c, line)
			}
		}
	}
	expect(change.Filters("tuskfs", "/top/in.box"), "mkdir /top/in.box", "create /top/in.box/new", "close /top/in.box/new",
		"rename /top/other to", "rename /top/in.box/new from", "rename /top from")
	expect([]string{"tuskfs.close.>"}, "close /top/in.box/new", "close /top/in/box/other", "close /top/other")
}

func TestThePortNeedsACredentialThatCannotWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, minicluster.Options{MemoryDisks: true})
	f := s.feed(feed.Options{Dir: t.TempDir()})
	defer f.Close()
	if _, err := nats.Connect("nats://" + f.Addr()); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("with no credential: %v", err)
	}
	refusals := make(chan error, 2)
	conn := s.connect(f, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	for _, subject := range []string{"tuskfs.delete.folder", "$JS.API.STREAM.DELETE.tuskfs"} {
		s.must(conn.Publish(subject, nil))
		select {
		case err := <-refusals:
			if !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("%s: %v", subject, err)
			}
		case <-time.After(time.Minute):
			t.Fatalf("%s was not refused", subject)
		}
	}
}

// The server answers to whatever subject a request names, with rights of its own.
func TestAConsumersRepliesStayOutOfTheStream(t *testing.T) {
	t.Parallel()
	s := newSite(t, minicluster.Options{MemoryDisks: true})
	f := s.feed(feed.Options{Dir: t.TempDir()})
	defer f.Close()
	conn := s.connect(f)
	feedtest.Check(t, conn, s.Client())
	s.must(conn.PublishRequest("$JS.API.STREAM.INFO.tuskfs", "tuskfs.delete.folder", nil))

	// The Python example consumes by push.
	js, err := jetstream.New(conn)
	s.must(err)
	consumer, err := js.CreatePushConsumer(t.Context(), feed.DefaultStream, jetstream.ConsumerConfig{
		Durable: "pushed", DeliverSubject: nats.NewInbox(), FilterSubject: "tuskfs.close.>",
	})
	s.must(err)
	acked := make(chan error, 1)
	consuming, err := consumer.Consume(func(m jetstream.Msg) { acked <- m.DoubleAck(t.Context()) })
	s.must(errors.Join(err, s.Client().WriteFile(t.Context(), "/later", nil)))
	select {
	case err := <-acked:
		s.must(err)
	case <-time.After(time.Minute):
		t.Error("nothing was pushed")
	}
	consuming.Stop()

	stream, err := js.Stream(t.Context(), feed.DefaultStream)
	s.must(err)
	if m, err := stream.GetLastMsgForSubject(t.Context(), "tuskfs.delete.folder"); !errors.Is(err, jetstream.ErrMsgNotFound) {
		t.Fatalf("the stream holds %+v: %v", m, err)
	}
}

func TestAStreamThatCannotBeContinuedIsAnError(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, minicluster.Options{MemoryDisks: true}), t.TempDir()
	f := s.feed(feed.Options{Dir: dir})
	feedtest.Check(t, s.connect(f), s.Client())
	if _, err := s.start(feed.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("a second feed on the same folder: %v", err)
	}
	s.must(f.Close())
	if _, err := s.start(feed.Options{Dir: dir, Format: change.Msgpack}); err == nil || !strings.Contains(err.Error(), `format "json"`) {
		t.Errorf("another format: %v", err)
	}
	if _, err := newSite(t, minicluster.Options{MemoryDisks: true}).start(feed.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "history") {
		t.Errorf("another cluster: %v", err)
	}
	s.purge()
	if _, err := s.start(feed.Options{Dir: dir}); !errors.Is(err, journal.ErrPurged) {
		t.Errorf("after a purge: %v", err)
	}
}

func TestAFeedResumesFromTheImageThatItSaved(t *testing.T) {
	t.Parallel()
	s, random := newSite(t, minicluster.Options{MemoryDisks: true}), rand.New(rand.NewPCG(2, 2))
	o := feed.Options{Dir: t.TempDir(), SaveAfter: 20}
	f := s.feed(o)
	feedtest.Work(t, s.Client(), random, 40)
	log := s.NameNode("nn1").Journal()
	status, err := log.Status(t.Context())
	s.must(err)
	// A purge stops at the feed's cursor, which moves only once its image is saved.
	for past, deadline := status.Committed, time.Now().Add(time.Minute); status.First <= past; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the journal still begins with %d", status.First)
		}
		feedtest.Work(t, s.Client(), random, 10)
		s.purgeKeeping(math.MaxInt64)
		status, err = log.Status(t.Context())
		s.must(err)
	}
	s.must(f.Close())
	feedtest.Work(t, s.Client(), random, 20)
	s.purgeKeeping(math.MaxInt64) // So that no NameNode's image is old enough.
	f = s.feed(o)
	defer f.Close()
	feedtest.Check(t, s.connect(f), s.Client())
}

// The test cuts one of the store's two files short, as a power cut may.
func TestAPowerCutLeavesNoSilentGap(t *testing.T) {
	for file, mendable := range map[string]bool{"1.blk": false, "2.blk": true} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			s, ctx := newSite(t, minicluster.Options{MemoryDisks: true}), t.Context()
			o := feed.Options{Dir: t.TempDir(), MaxBytes: 120_000} // So a file holds 32,000 bytes.
			f := s.feed(o)
			const depth = 110
			s.must(s.Client().MkdirAll(ctx, strings.Repeat("/d", depth), 0o755))
			// consume gives what a durable consumer gets, up to a path.
			var last change.Change
			consume := func(end string) (paths []string) {
				conn := s.connect(f)
				defer conn.Close()
				js, _ := jetstream.New(conn)
				consumer, err := js.CreateOrUpdateConsumer(ctx, feed.DefaultStream, jetstream.ConsumerConfig{Durable: "kept", MaxAckPending: 1})
				s.must(err)
				for last.Path != end {
					message, err := consumer.Next(jetstream.FetchMaxWait(time.Minute))
					s.must(err)
					c, err := change.Decode(message.Data())
					if s.must(errors.Join(err, message.DoubleAck(ctx))); c.After(&last) {
						last, paths = c, append(paths, c.Path)
					}
				}
				return paths
			}
			consume(strings.Repeat("/d", depth))
			store := filepath.Join(o.Dir, "jetstream", "feed", "streams", feed.DefaultStream, "msgs")
			s.must(f.Close())
			s.must(errors.Join(os.Truncate(filepath.Join(store, file), 1000), s.Client().MkdirAll(ctx, "/later/on", 0o755)))
			if !mendable {
				s.must(os.Remove(filepath.Join(store, "index.db"))) // A clean stop wrote it.
				if _, err := s.start(o); err == nil || !strings.Contains(err.Error(), "from its middle") {
					t.Fatalf("a stream with a hole: %v", err)
				}
				return
			}
			f = s.feed(o)
			defer f.Close()
			if got := consume("/later/on"); !slices.Equal(got, []string{"/later", "/later/on"}) {
				t.Errorf("the consumer went on with %v", got)
			}
			feedtest.Check(t, s.connect(f), s.Client())
		})
	}
}

func TestAFeedSaysWhenItsStreamRefusesMessages(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, minicluster.Options{MemoryDisks: true}), t.Context()
	f := s.feed(feed.Options{Dir: t.TempDir()})
	defer f.Close()
	feedtest.Check(t, s.connect(f), s.Client())
	conn, err := nats.Connect(url(f, bus.ReadWrite(s.secret)))
	s.must(err)
	defer conn.Close()
	js, _ := jetstream.New(conn)
	stream, err := js.Stream(ctx, feed.DefaultStream)
	s.must(err)
	config := stream.CachedInfo().Config
	for _, config.MaxMsgSize = range []int32{1, -1} {
		_, err = js.UpdateStream(ctx, config)
		s.must(errors.Join(err, s.Client().Mkdir(ctx, fmt.Sprint("/", config.MaxMsgSize), 0o755)))
		for deadline := time.Now().Add(time.Minute); (f.Stats().HeldUp != "") != (config.MaxMsgSize > 0); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("with a limit of %d bytes: %+v", config.MaxMsgSize, f.Stats())
			}
		}
	}
	feedtest.Check(t, conn, s.Client())
}

func TestADeletedStreamIsBegunAnew(t *testing.T) {
	t.Parallel()
	s := newSite(t, minicluster.Options{MemoryDisks: true})
	f := s.feed(feed.Options{Dir: t.TempDir()})
	defer f.Close()
	feedtest.Check(t, s.connect(f), s.Client())
	conn, err := nats.Connect(url(f, bus.ReadWrite(s.secret)))
	s.must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	s.must(errors.Join(err, js.DeleteStream(t.Context(), feed.DefaultStream), s.Client().WriteFile(t.Context(), "/later", nil)))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err = js.Stream(t.Context(), feed.DefaultStream); err == nil || time.Now().After(deadline) {
			break
		}
	}
	feedtest.Check(t, conn, s.Client())
}

func TestAFeedWithNoStateResumesFromAnyMessage(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, minicluster.Options{MemoryDisks: true}), t.Context()
	s.purge() // So the stream begins with a listing, of the root and three folders.
	f := s.feed(feed.Options{Dir: t.TempDir()})
	defer f.Close()
	s.must(errors.Join(s.Client().WriteFile(ctx, "/a/b/c", nil), s.Client().Rename(ctx, "/a", "/z")))
	ops := feedtest.Check(t, s.connect(f), s.Client())
	const count = 4 + 4 + 2 + 1
	if ops[change.Exists] != 4 {
		t.Fatalf("the stream holds %v", ops)
	}
	address := url(f, bus.ReadWrite(s.secret))
	conn, err := nats.Connect(address)
	s.must(err)
	defer conn.Close()
	js, _ := jetstream.New(conn)
	original, err := js.Stream(ctx, feed.DefaultStream)
	s.must(err)
	message := func(stream jetstream.Stream, sequence uint64) []byte {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			if m, err := stream.GetMsg(ctx, sequence); err == nil || time.Now().After(deadline) {
				s.must(err)
				return m.Data
			}
		}
	}
	for cut := uint64(1); cut < count; cut++ {
		name := fmt.Sprint("cut", cut)
		partial, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Subjects: []string{name + ".>"}, Metadata: original.CachedInfo().Config.Metadata})
		s.must(err)
		for i := range cut {
			_, err := js.Publish(ctx, name+".copy", message(original, i+1))
			s.must(err)
		}
		resumed := s.feed(feed.Options{Dir: t.TempDir(), URL: address, Stream: name})
		for i := cut + 1; i <= count; i++ {
			if got, want := message(partial, i), message(original, i); string(got) != string(want) {
				t.Fatalf("resumed after %d messages, number %d is %s, want %s", cut, i, got, want)
			}
		}
		s.must(resumed.Close())
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"--nats nats://127.0.0.1:1 --listen 127.0.0.1:2": "not both", "--replicas 3": "need --nats",
		"--max-bytes lots": "max-bytes", "extra": "not a flag", "--max-bytes 0": "above zero",
	} {
		if _, err := parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

// BenchmarkDelay measures from a mkdir's reply to its arrival at a consumer, while one writer goes as fast as it can.
func BenchmarkDelay(b *testing.B) {
	s := newSite(b, minicluster.Options{})
	f := s.feed(feed.Options{Dir: b.TempDir()})
	defer f.Close()
	next, replies := feedtest.Consume(b, s.connect(f), "tuskfs.mkdir.>"), make(chan time.Time, 1<<16)
	go func() {
		for i := 0; s.Client().Mkdir(b.Context(), fmt.Sprint("/", i), 0o755) == nil; i++ {
			replies <- time.Now()
		}
	}()
	var delays []time.Duration
	for b.Loop() {
		next()
		delays = append(delays, time.Since(<-replies))
	}
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
