package sink_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/schema"
	"github.com/viewcount/viewcount/internal/testenv"
	"github.com/viewcount/viewcount/sink"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const noon = 1_767_268_800 // 2026-01-01T12:00:00Z

// counter is a store whose partitions the test owns.
type counter struct {
	*sink.Store
	t     *testing.T
	ctx   context.Context
	pool  *pgxpool.Pool
	lease aggregator.Lease
	state aggregator.State
}

func connect(t *testing.T) (*pgxpool.Pool, string) {
	postgres := testenv.Postgres(t)
	pool, err := postgres.Open(t.Context(), 8)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool, postgres.Schema
}

// newCounter has a partition for each offset to start from.
func newCounter(t *testing.T, starts ...int64) *counter {
	pool, name := connect(t)
	require.NoError(t, sink.Migrate(t.Context(), pool, name))
	store, err := sink.NewStore(pool, sink.Config{Schema: name, Timeout: 30 * time.Second})
	require.NoError(t, err)
	c := &counter{Store: store, t: t, ctx: t.Context(), pool: pool}
	require.NoError(t, c.Create(c.ctx, sink.Counter{Topic: "views", Group: "group", Rules: rules.Default()}, survey("first", len(starts)), starts))
	for partition := range starts {
		c.lease.Partitions = append(c.lease.Partitions, int32(partition))
	}
	c.takeOver()
	return c
}

func survey(topicID string, partitions int) aggregator.Survey {
	return aggregator.Survey{ClusterID: "cluster", TopicID: topicID, Partitions: make([]aggregator.Extent, partitions)}
}

func (c *counter) takeOver() {
	var err error
	c.lease.Version = aggregator.RandomID()
	c.state, err = c.TakeOver(c.ctx, c.lease)
	require.NoError(c.t, err)
}

// try flushes. The partitions that the flush does not name stay where they were taken over.
func (c *counter) try(flush aggregator.Flush, deltas ...aggregator.Delta) error {
	for _, checkpoint := range c.state.Checkpoints[len(flush.Progress):] {
		flush.Progress = append(flush.Progress, aggregator.Progress{Checkpoint: checkpoint, CaughtUp: true})
	}
	flush.Lease, flush.Deltas = c.lease, slices.Values(deltas)
	_, err := c.Flush(c.ctx, &flush)
	if err == nil {
		c.lease.Version++
	}
	return err
}

func (c *counter) flush(flush aggregator.Flush, deltas ...aggregator.Delta) {
	require.NoError(c.t, c.try(flush, deltas...))
}

// rows runs SQL in which %s is the schema, and gives each row as its values with spaces between.
func (c *counter) rows(sql string) []string {
	rows, _ := c.pool.Query(c.ctx, strings.ReplaceAll(sql, "%s.", schema.Prefix(c.Schema)))
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		values, err := row.Values()
		return strings.TrimSpace(fmt.Sprintln(values...)), err
	})
	require.NoError(c.t, err)
	return lines
}

func (c *counter) expect(sql string, want ...string) {
	c.t.Helper()
	require.Equal(c.t, append([]string{}, want...), c.rows(sql))
}

func (c *counter) expectUnsettled(want ...string) {
	c.t.Helper()
	c.expect("SELECT partition, first_offset, last_offset, records, cause, pending FROM %s.unsettled ORDER BY 1, 2, id", want...)
}

// journal takes the place of Redis in a load.
type journal struct{ fingerprints []byte }

func (j *journal) Fill(_ context.Context, parts []dedup.Won) error {
	for _, part := range parts {
		j.fingerprints = append(j.fingerprints, part.Fingerprints...)
	}
	return nil
}

func (*journal) Seal(context.Context, []int64) error { return nil }

// load gives an hour's window, of one shard, a fresh generation.
func (c *counter) load(start int64) (aggregator.Shard, []byte) {
	windows, err := c.OpenWindows(c.ctx, c.lease, []aggregator.Window{{Start: start, Finish: start + 3600}})
	require.NoError(c.t, err)
	reload := aggregator.Reload{Shard: aggregator.Shard{Window: start, Generation: windows[0].Generations[0]}, Fresh: aggregator.RandomID()}
	var loaded journal
	_, err = c.LoadShards(c.ctx, c.lease, []aggregator.Reload{reload}, &loaded)
	require.NoError(c.t, err)
	return aggregator.Shard{Window: start, Generation: reload.Fresh}, loaded.fingerprints
}

func at(partition int32, next int64) aggregator.Progress {
	return aggregator.Progress{Checkpoint: aggregator.Checkpoint{Partition: partition, Next: next}}
}

func run(first, last int64, reason string) *aggregator.Reject {
	return &aggregator.Reject{First: first, Last: last, Records: last - first + 1, Reason: reason}
}

func list[T any](elements ...T) []T { return elements }
