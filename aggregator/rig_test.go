package aggregator_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/testenv"
	"github.com/viewcount/viewcount/sink"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const noon = 1_767_268_800 // 2026-01-01T12:00:00Z

// x and y are two records of one view.
var (
	x         = aggregator.ModelEvent{Item: "it", Viewer: "u", Time: noon}
	y         = aggregator.ModelEvent{Item: "it", Viewer: "u", Time: noon + 60}
	other     = aggregator.ModelEvent{Item: "other", Viewer: "u", Time: noon}
	anonymous = aggregator.ModelEvent{Item: "it", Time: noon}
)

// rig is a counter in real Postgres and Redis, on a model of a topic with two partitions.
type rig struct {
	*testing.T
	ctx    context.Context
	topic  *aggregator.ModelTopic
	pool   *pgxpool.Pool
	store  *sink.Store
	redis  redis.UniversalClient
	padded bool // every bundle is made large enough for HSETEX
}

// onBothPaths runs a trace with claims by script and in bulk.
func onBothPaths(t *testing.T, trace func(*rig)) {
	for _, path := range []string{"script", "bulk"} {
		t.Run(path, func(t *testing.T) {
			r := newRig(t)
			r.padded = path == "bulk"
			r.create(0, 0)
			trace(r)
		})
	}
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, ctx: t.Context(), topic: aggregator.NewModelTopic(2)}
	postgres := testenv.Postgres(t)
	var err error
	r.pool, err = postgres.Open(r.ctx, 4)
	require.NoError(t, err)
	t.Cleanup(r.pool.Close)
	require.NoError(t, sink.Migrate(r.ctx, r.pool, postgres.Schema))
	r.store, err = sink.NewStore(r.pool, sink.Config{Schema: postgres.Schema, Timeout: 30 * time.Second})
	require.NoError(t, err)
	r.useRedis(testenv.Redis(t))
	return r
}

func (r *rig) useRedis(server connect.Redis) {
	client, err := server.Open(r.ctx)
	require.NoError(r, err)
	r.Cleanup(func() { _ = client.Close() })
	r.redis = client
}

// create makes the counter, to start at the given offsets.
func (r *rig) create(starts ...int64) {
	survey, err := r.topic.Survey(r.ctx, nil)
	require.NoError(r, err)
	require.NoError(r, r.store.Create(r.ctx, sink.Counter{Topic: "views", Group: "group", Rules: rules.Default()}, survey, starts))
}

// worker is a real one, whose calls a test can watch and disturb.
type worker struct {
	aggregator.Worker
	store     *hookedStore
	claims    *hookedClaims
	committed []aggregator.Checkpoint
}

func (w *worker) Commit(_ context.Context, checkpoints []aggregator.Checkpoint) {
	w.committed = checkpoints
}

func (r *rig) worker() *worker {
	w := &worker{store: &hookedStore{Store: r.store}, claims: &hookedClaims{Redis: dedup.New(r.redis, r.store.Schema), padded: r.padded}}
	w.Log, w.Store, w.Claims, w.Committer, w.Observer = r.topic, w.store, w.claims, w, aggregator.Unobserved{}
	w.FlushInterval, w.Memory, w.Random = time.Second, 256<<20, aggregator.RandomID
	w.Now = func() time.Time { return time.Unix(noon, 0) }
	return w
}

// session is a worker's hold on some partitions. One that a test leaves behind has crashed.
type session struct {
	*worker
	aggregator.Stepped
	rig *rig
}

func (r *rig) open(partitions ...int32) session { return r.openWith(r.worker(), partitions...) }

func (r *rig) openWith(w *worker, partitions ...int32) session {
	stepped, err := w.Step(r.ctx, partitions...)
	for repairs := 0; errors.Is(err, aggregator.ErrFenced) && repairs < 3; repairs++ {
		stepped, err = w.Step(r.ctx, partitions...)
	}
	require.NoError(r, err)
	return session{w, stepped, r}
}

// try reads to the log's end and claims.
func (s session) try() (flush func() error, err error) {
	for more := true; more; more = s.Lags() {
		if err := s.Poll(s.rig.ctx); err != nil {
			return nil, err
		}
	}
	return s.Claim(s.rig.ctx)
}

func (s session) claim() (flush func() error) {
	flush, err := s.try()
	require.NoError(s.rig, err)
	return flush
}

func (s session) count() { require.NoError(s.rig, s.claim()()) }

// expect counts the rest of the topic with a new worker, and checks the totals of the item of x and y.
func (r *rig) expect(views, hits int64) {
	r.Helper()
	r.open(0, 1).count()
	got := sink.Counts{Views: r.number("SELECT sum(views) FROM %s.totals WHERE item = 'it'"), Hits: r.number("SELECT sum(hits) FROM %s.totals WHERE item = 'it'")}
	require.Equal(r, sink.Counts{Views: views, Hits: hits}, got)
}

// number runs a query in which %s is the schema.
func (r *rig) number(query string) (n int64) {
	require.NoError(r, r.pool.QueryRow(r.ctx, "SELECT coalesce(("+fmt.Sprintf(query, r.store.Schema)+"), 0)::bigint").Scan(&n))
	return n
}

func (r *rig) shardKeys() []string {
	keys, err := r.redis.Keys(r.ctx, "viewcount:"+r.store.Schema+":*").Result()
	require.NoError(r, err)
	return keys
}

func (r *rig) evict() {
	keys := r.shardKeys()
	require.NotEmpty(r, keys, "there is nothing to evict")
	require.NoError(r, r.redis.Del(r.ctx, keys...).Err())
}

// meanwhile starts work, and returns once that has ended or waits for a lock in Postgres.
func (r *rig) meanwhile(work func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	require.Eventually(r, func() bool {
		return len(done) > 0 || r.number("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND application_name LIKE '%%%s'") > 0
	}, 20*time.Second, 5*time.Millisecond)
	return func() error { return <-done }
}

func times(n int, events ...aggregator.ModelEvent) []aggregator.ModelEvent {
	return slices.Repeat(events, n)
}

func flawed(event aggregator.ModelEvent, flaw aggregator.Flaw) aggregator.ModelEvent {
	event.Flaw = flaw
	return event
}
