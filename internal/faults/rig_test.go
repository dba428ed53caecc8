//go:build full

package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

const partitions = 8

// setup says how a rig differs from the usual one. Servers that it leaves out are shared with other tests.
type setup struct {
	kafka    *broker
	redis    localstack.Server
	postgres *localstack.Postgres

	redisURL, postgresURL string // for the workers, if not the server's own
	tapped                bool   // each worker reaches Redis and Postgres through taps
	flags                 []string
	workload              recount.Workload
}

// rig is one counter: its servers, its workers and its traffic.
type rig struct {
	*testing.T
	setup
	random *rand.Rand

	topic    connect.Kafka
	schema   string // also the group
	pool     *pgxpool.Pool
	admin    *kadm.Client
	traffic  *traffic
	rules    recount.Rules
	imported map[recount.Item]int64
	workers  []*worker
	log      logbook
}

// newRig makes an empty topic. It starts neither workers nor traffic.
func newRig(t *testing.T, s setup) *rig {
	testenv.Binary(t) // built now, and not while traffic piles up
	r := &rig{T: t, setup: s, random: rand.New(rand.NewPCG(*seed, 1))}
	r.usePostgres()
	r.useKafka()
	if r.redis != nil {
		r.redisURL = "redis://" + r.redis.Address()
	} else if r.redisURL == "" {
		r.redisURL = testenv.Redis(t).URL
	}
	r.traffic = newTraffic(r)
	t.Cleanup(func() {
		if t.Failed() || testing.Verbose() && r.log.count("") < logTail {
			t.Logf("the workers' log ends:\n%s", r.log.tail())
		}
	})
	return r
}

// running returns a rig whose workers all count live traffic.
func running(t *testing.T, workers int, s setup) *rig {
	r := newRig(t, s)
	r.traffic.start()
	r.scaleTo(workers)
	r.awaitCounting()
	return r
}

func (r *rig) usePostgres() {
	database := testenv.Postgres(r)
	if r.postgres != nil {
		database.URL = r.postgres.URL()
	}
	pool, err := database.Open(r.Context(), 2)
	require.NoError(r, err)
	r.Cleanup(pool.Close)
	r.pool, r.schema, r.postgresURL = pool, database.Schema, cmp.Or(r.postgresURL, database.URL)
}

func (r *rig) useKafka() {
	if r.kafka == nil {
		r.topic = testenv.Kafka(r, partitions)
	} else {
		r.topic = connect.Kafka{Brokers: []string{r.kafka.Address()}, Topic: r.schema}
		r.createTopic()
	}
	client, err := r.topic.Open(r.Context())
	require.NoError(r, err)
	r.Cleanup(client.Close)
	r.admin = kadm.NewClient(client)
}

// await repeats a check until it passes. No worker may exit meanwhile, unless a fault has ended it.
func (r *rig) await(what string, check func() error) {
	r.Helper()
	for began := time.Now(); ; time.Sleep(40 * time.Millisecond) {
		for _, w := range r.workers {
			require.False(r, w.process != nil && w.ended(), "%s has exited", w.name)
		}
		err := check()
		if err == nil {
			return
		}
		require.Less(r, time.Since(began), patience, "waited in vain for %s: %v", what, err)
	}
}

// until is await for a plain condition.
func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	r.await(what, func() error { return unless(holds(), "it has not happened") })
}

func unless(holds bool, format string, values ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, values...)
}

// ask selects one value, and waits out a Postgres that is not there yet. "counter." stands for the schema.
func ask[T any](r *rig, query string, args ...any) (value T) {
	r.Helper()
	query = strings.ReplaceAll(query, "counter.", pgx.Identifier{r.schema}.Sanitize()+".")
	r.await(query, func() error { return r.pool.QueryRow(r.Context(), query, args...).Scan(&value) })
	return value
}

// hits is how many the workers have flushed.
func (r *rig) hits() int64 {
	return ask[int64](r, "SELECT coalesce(sum(views + repeats), 0) FROM counter.checkpoints")
}

// awaitCounting returns after the next flush that holds a hit.
func (r *rig) awaitCounting() {
	r.Helper()
	before := r.hits()
	r.until("a flush", func() bool { return r.hits() > before })
}

// countOn has enough events counted that many repeat a view from before, whose claim a fault may have lost.
func (r *rig) countOn() {
	r.Helper()
	r.traffic.rushTo(int(r.traffic.sent.Load()) + 2000)
	r.catchUp()
}

// offsets holds one offset for each partition.
type offsets map[int32]int64

func (r *rig) checkpoints() offsets {
	return ask[offsets](r, "SELECT coalesce(json_object_agg(partition, next_offset), '{}') FROM counter.checkpoints")
}

func (r *rig) logEnds() offsets {
	ends := offsets{}
	r.await("the log's end", func() error {
		listed, err := r.admin.ListEndOffsets(r.Context(), r.topic.Topic)
		listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
		return errors.Join(err, listed.Error())
	})
	return ends
}

func (r *rig) committed() offsets {
	committed := offsets{}
	r.await("the group's offsets", func() error {
		fetched, err := r.admin.FetchOffsets(r.Context(), r.schema)
		fetched.Each(func(o kadm.OffsetResponse) { committed[o.Partition] = o.At })
		return errors.Join(err, fetched.Error())
	})
	return committed
}

// reach fails unless o has come as far as the target in every partition.
func (o offsets) reach(target offsets) error {
	for partition, offset := range target {
		if o[partition] < offset {
			return fmt.Errorf("%v is short of %v", o, target)
		}
	}
	return nil
}

// catchUp returns once all that the topic holds now is flushed. It waits for as long as the workers make headway.
func (r *rig) catchUp() {
	r.Helper()
	for ends := r.logEnds(); r.checkpoints().reach(ends) != nil; {
		before := r.hits()
		r.await("the checkpoints", func() error {
			if r.hits() != before {
				return nil
			}
			return r.checkpoints().reach(ends)
		})
	}
}

// compare ends the traffic, and holds every item's totals and hours against the recount.
func (r *rig) compare() (*recount.Counts, recount.Report) {
	r.Helper()
	r.traffic.stop()
	r.catchUp()
	counts := r.traffic.recount(r.rules)
	for item, views := range r.imported {
		counts.Totals[item] = recount.Tally{Views: counts.Totals[item].Views + views, Hits: counts.Totals[item].Hits + views}
	}
	report, err := counts.Compare(r.Context(), r.pool, r.schema)
	require.NoError(r, err)
	return counts, report
}

// requireExact is how every test ends.
func (r *rig) requireExact() {
	r.Helper()
	counts, report := r.compare()
	r.Logf("%d events, %d views, %d repeats; views lost %d, doubled %d; hits lost %d, doubled %d",
		counts.Sum.Hits+counts.Rejects, counts.Sum.Views, counts.Sum.Hits-counts.Sum.Views,
		report.Views.Lost, report.Views.Doubled, report.Hits.Lost, report.Hits.Doubled)
	require.NoError(r, report.Err())
	require.Greater(r, counts.Sum.Hits, counts.Sum.Views, "the traffic had no repeats")
	require.Equal(r, counts.Rejects, ask[int64](r, "SELECT sum(rejects) FROM counter.checkpoints"), "rejects")
	ends := r.logEnds()
	r.await("the group's offsets to reach the log's end", func() error { return r.committed().reach(ends) })
}

// patiently bounds a call that would otherwise wait for ever.
func (r *rig) patiently() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	r.Cleanup(cancel)
	return ctx
}
