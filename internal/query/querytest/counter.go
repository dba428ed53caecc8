// Package querytest makes counters for the tests of their readers, and fills them as a flush would.
package querytest

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/schema"
	"github.com/viewcount/viewcount/sink"
)

// Counter is a counter with no worker.
type Counter struct {
	Postgres connect.Postgres
	Pool     *pgxpool.Pool
	t        testing.TB
	calendar *rules.Calendar
}

// New creates the schema and stores the rules.
func New(t testing.TB, postgres connect.Postgres, topic string, under rules.Rules) *Counter {
	t.Helper()
	pool, err := postgres.Open(t.Context(), 4)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, sink.Migrate(t.Context(), pool, postgres.Schema))
	c := &Counter{Postgres: postgres, Pool: pool, t: t}
	c.calendar, err = under.Calendar()
	require.NoError(t, err)
	c.Exec(`INSERT INTO {schema}.counter (topic, consumer_group, hash_key, rules) VALUES ($1, 'group', $2, $3)`,
		topic, []byte(rand.Text()), under)
	return c
}

// Exec runs SQL in which {schema} stands for the counter's.
func (c *Counter) Exec(sql string, args ...any) {
	c.t.Helper()
	_, err := c.Pool.Exec(c.t.Context(), strings.ReplaceAll(sql, "{schema}.", schema.Prefix(c.Postgres.Schema)), args...)
	require.NoError(c.t, err)
}

// Add flushes counts, each of another item, into the hour around a time.
func (c *Counter) Add(at time.Time, counts ...query.Count) {
	c.t.Helper()
	hour, _ := c.calendar.Hour(at.Unix())
	c.Exec(`WITH added AS (
		SELECT * FROM jsonb_to_recordset($2) AS added (kind text, item text, views bigint, hits bigint)
	), in_totals AS (
		INSERT INTO {schema}.totals AS old (kind, item, views, hits) SELECT * FROM added
		ON CONFLICT (item, kind) DO UPDATE SET views = old.views + excluded.views, hits = old.hits + excluded.hits
	), in_hourly AS (
		INSERT INTO {schema}.hourly AS old (hour, kind, item, views, hits) SELECT $1, * FROM added
		ON CONFLICT (item, kind, hour) DO UPDATE SET views = old.views + excluded.views, hits = old.hits + excluded.hits
	)
	INSERT INTO {schema}.activity AS old (hour, partition, hits, first_offset, last_offset, flushed_at)
	SELECT $1, 0, sum(hits), 0, 0, now() FROM added
	ON CONFLICT (hour, partition) DO UPDATE SET hits = old.hits + excluded.hits`, time.Unix(hour, 0), counts)
}

// Erase removes an item of every kind, and moves the revision on.
func (c *Counter) Erase(item string) {
	c.t.Helper()
	c.Exec(`WITH from_totals AS (DELETE FROM {schema}.totals WHERE item = $1),
		from_hourly AS (DELETE FROM {schema}.hourly WHERE item = $1)
		UPDATE {schema}.counter SET revision = revision + 1`, item)
}

// Reader opens the counter for reading.
func (c *Counter) Reader() *query.Reader {
	c.t.Helper()
	reader, err := query.Open(c.t.Context(), c.Pool, c.Postgres.Schema)
	require.NoError(c.t, err)
	return reader
}

// Count is a shorthand for the struct.
func Count(kind, item string, views, hits int64) query.Count {
	return query.Count{Kind: kind, Item: item, Views: views, Hits: hits}
}
