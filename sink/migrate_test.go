package sink_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/sink"
)

func TestManyWorkersStartAtOnceOnAnEmptyDatabase(t *testing.T) {
	for _, suffix := range []string{"", ` with "quotes", live. and own.`, "_3", "_4"} {
		pool, name := connect(t)
		store, err := sink.NewStore(pool, sink.Config{Schema: name + suffix, Timeout: 30 * time.Second})
		require.NoError(t, err)
		require.ErrorAs(t, sink.Check(t.Context(), pool, store.Schema), new(sink.NoCounterError))
		var workers errgroup.Group
		for range 16 {
			workers.Go(func() error {
				if err := sink.Migrate(t.Context(), pool, store.Schema); err != nil {
					return err
				}
				return store.Create(t.Context(), sink.Counter{Topic: "views", Rules: rules.Default()}, survey("first", 2), []int64{5, 0})
			})
		}
		require.NoError(t, workers.Wait())
		require.NoError(t, sink.Check(t.Context(), pool, store.Schema))
		c := &counter{Store: store, t: t, ctx: t.Context(), pool: pool}
		c.expect("SELECT partition, next_offset FROM %s.checkpoints ORDER BY 1", "0 5", "1 0")
		c.expectUnsettled("0 0 4 5 skipped false")
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	c := newCounter(t, 0)
	c.rows("UPDATE %s.schema_version SET version = version + 1")
	require.ErrorContains(t, sink.Migrate(c.ctx, c.pool, c.Schema), "upgrade viewcount")
	require.ErrorContains(t, sink.Check(c.ctx, c.pool, c.Schema), "upgrade viewcount")
}
