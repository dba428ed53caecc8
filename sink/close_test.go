package sink_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
)

// newAgedCounter has had one view in the window at noon, two hours ago, and has caught up just now.
func newAgedCounter(t *testing.T) (*counter, aggregator.Flush) {
	c := newCounter(t, 1, 0)
	shard, _ := c.load(noon)
	flush := aggregator.Flush{
		Claimed:  list(&aggregator.Claimed{Shard: shard, Won: list(make([]byte, dedup.FingerprintSize))}),
		Activity: list(&aggregator.Activity{Hour: noon, Hits: 1}),
	}
	c.flush(flush)
	c.rows("UPDATE %s.activity SET flushed_at = now() - interval '2 hours'")
	c.rows("UPDATE %s.windows SET opened_at = now() - interval '2 hours'")
	return c, flush
}

func (c *counter) expectToClose(want int) {
	c.t.Helper()
	closed, err := c.CloseWindows(c.ctx, time.Hour)
	require.NoError(c.t, err)
	require.Equal(c.t, want, closed)
}

func TestAClosedWindowTakesNoMoreClaims(t *testing.T) {
	c, flush := newAgedCounter(t)
	c.expectToClose(1)
	c.expect("SELECT count(*) FROM %s.journal UNION ALL SELECT count(*) FROM %s.shards", "0", "0")
	require.ErrorIs(t, c.try(flush), aggregator.ErrStale)
	_, err := c.LoadShards(c.ctx, c.lease, list(aggregator.Reload{Shard: flush.Claimed[0].Shard, Fresh: 1}), &journal{})
	require.ErrorIs(t, err, aggregator.ErrStale)
	windows, err := c.OpenWindows(c.ctx, c.lease, list(aggregator.Window{Start: noon, Finish: noon + 3600}))
	require.NoError(t, err)
	require.True(t, windows[0].Closed)
	c.expectToClose(0)
}

func TestAWindowStaysOpen(t *testing.T) {
	for name, change := range map[string]string{
		"after a late event":       "UPDATE %s.activity SET flushed_at = now() - interval '59 minutes'",
		"just after it was opened": "UPDATE %s.windows SET opened_at = now()",
		"just after its end":       "UPDATE %s.windows SET finish = extract(epoch FROM now()) - 3500",
		"forever":                  "UPDATE %s.windows SET start = 0, finish = 9223372036854775807",
		"while a partition lags":   "UPDATE %s.checkpoints SET caught_up_at = now() - interval '90 minutes' WHERE partition = 1",
		"while one was never read": "UPDATE %s.checkpoints SET caught_up_at = NULL WHERE partition = 1",
		"during a replay":          "UPDATE %s.unsettled SET pending = true",
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := newAgedCounter(t)
			c.rows(change)
			c.expectToClose(0)
			c.expect("SELECT count(*) FROM %s.journal", "1")
		})
	}
}

func TestAFlushUnderWayKeepsItsWindowOpen(t *testing.T) {
	c, flush := newAgedCounter(t)
	closed := make(chan int, 1)
	flush.Lease, flush.Progress = c.lease, list(at(0, 2))
	flush.Deltas = func(func(aggregator.Delta) bool) {
		flush.Deltas = func(func(aggregator.Delta) bool) {}
		go func() {
			count, err := c.CloseWindows(c.ctx, time.Hour)
			assert.NoError(t, err)
			closed <- count
		}()
		require.Eventually(t, func() bool { return c.rows("SELECT count(*) FROM pg_locks WHERE NOT granted")[0] != "0" }, 10*time.Second, 5*time.Millisecond)
	}
	_, err := c.Flush(c.ctx, &flush)
	require.NoError(t, err)
	require.Zero(t, <-closed)
}

func TestManyWindowsCloseInOneCall(t *testing.T) {
	c, _ := newAgedCounter(t)
	var windows []aggregator.Window
	for start := int64(noon - 150*3600); start < noon; start += 3600 {
		windows = append(windows, aggregator.Window{Start: start, Finish: start + 3600, ShardBits: 2})
	}
	_, err := c.OpenWindows(c.ctx, c.lease, windows)
	require.NoError(t, err)
	c.rows("UPDATE %s.windows SET opened_at = now() - interval '2 hours'")
	c.expectToClose(151)
}
