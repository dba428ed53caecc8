package query_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/query"
)

func TestStatus(t *testing.T) {
	counter := newCounter(t, "UTC")
	counter.Exec(`INSERT INTO {schema}.checkpoints
		(topic, partition, next_offset, end_offset, owner, flushed_at, records, views, repeats, bots, passed, rejects, no_viewer) VALUES
		('views', 0, 21, 25, 'alive', now(), 21, 10, 5, 3, 2, 1, 4),
		('views', 1, 9, 0, 'silent', now() - interval '1 minute', 9, 1, 1, 1, 1, 5, 1),
		('views', 2, 0, 0, NULL, NULL, 0, 0, 0, 0, 0, 0, 0)`)
	counter.Exec(`INSERT INTO {schema}.unsettled (partition, first_offset, last_offset, records, cause, reason, pending) VALUES
		(0, 3, 3, 1, 'rejected', 'bad time', false), (1, 0, 4, 5, 'rejected', 'no item', true), (0, 0, 1, 2, 'skipped', '', false)`)
	counter.Exec(`INSERT INTO {schema}.actions (action, arguments, updated_at) VALUES ('rebuild', '', now() - interval '1 hour'), ('replay', '', now())`)

	status, err := counter.Reader().Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, query.Outcomes{Records: 30, Views: 11, Repeats: 6, Bots: 4, Passed: 3, Rejects: 6, NoViewer: 5}, status.Totals)
	assert.Equal(t, []bool{false, true, true}, []bool{status.Partitions[0].Stalled, status.Partitions[1].Stalled, status.Partitions[2].Stalled})
	assert.Equal(t, []int64{4, 5, 2}, []int64{status.Lag, status.PendingReplay, status.Skipped})
	assert.Equal(t, []string{"no item", "bad time"}, []string{status.Reasons[0].Reason, status.Reasons[1].Reason})
	assert.Len(t, status.RecentRejects, 2)
	assert.Equal(t, []bool{true, false}, []bool{status.Actions[0].Running, status.Actions[1].Running})

	status.SetEnds(map[int32]int64{1: 109})
	assert.EqualValues(t, 104, status.Lag)
}
