package recount_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
	"github.com/viewcount/viewcount/sink"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestWindows(t *testing.T) {
	kolkata, err := time.LoadLocation("Asia/Kolkata")
	require.NoError(t, err)
	sunday := time.Date(2026, time.January, 11, 22, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		rules recount.Rules
		views int64
	}{
		"hour":           {recount.Rules{}, 3},
		"half-hour zone": {recount.Rules{Zone: kolkata}, 4},
		"ten minutes":    {recount.Rules{Window: 10 * time.Minute}, 4},
		"week":           {recount.Rules{Window: 7 * 24 * time.Hour}, 2},
		"forever":        {recount.Rules{Window: recount.Forever}, 1},
		"off":            {recount.Rules{Window: recount.Off}, 5},
	} {
		counts := recount.New(test.rules)
		for _, minutes := range []int{0, 1, 40, 100, 180} {
			counts.Add(recount.Event{Kind: "post", Item: "1", Viewer: "a", Time: sunday.Add(time.Duration(minutes) * time.Minute)})
		}
		assert.Equal(t, recount.Tally{Views: test.views, Hits: 5}, counts.Sum, name)
	}
}

func TestTopicAgreesWithWorkload(t *testing.T) {
	workload := recount.Workload{
		Seed: 1, Events: 20_000, Zipf: 1.1, Repeats: 0.3, NoViewer: 0.05, Invalid: 0.05, Misnamed: 0.05, Late: time.Minute,
	}
	topic := testenv.Kafka(t, 4)
	require.NoError(t, workload.Publish(t.Context(), topic))
	for misnamed, rejects := range map[bool]int{false: 1950, true: 1000} {
		rules := recount.Rules{Misnamed: misnamed}
		want, got := recount.Of(rules, workload), recount.New(rules)
		require.NoError(t, got.AddTopic(t.Context(), topic))
		assert.Equal(t, want, got)
		assert.InEpsilon(t, rejects, got.Rejects, 0.1)
		assert.Less(t, got.Sum.Views, got.Sum.Hits*9/10)
	}
}

func TestCompareKeepsLossAndExcessApart(t *testing.T) {
	ctx, postgres := t.Context(), testenv.Postgres(t)
	pool, err := postgres.Open(ctx, 2)
	require.NoError(t, err)
	defer pool.Close()
	require.NoError(t, sink.Migrate(ctx, pool, postgres.Schema))
	change := func(statements string) {
		_, err := pool.Exec(ctx, "SET search_path = "+pgx.Identifier{postgres.Schema}.Sanitize()+";"+statements)
		require.NoError(t, err)
	}
	counts := recount.New(recount.Rules{})
	for _, item := range []string{"a", "a", "b"} {
		counts.Add(recount.Event{Kind: "post", Item: item, Viewer: "u", Time: time.Unix(3700, 0)})
	}
	change(`INSERT INTO totals (kind, item, views, hits) VALUES ('post', 'a', 1, 2), ('post', 'b', 1, 1);
		INSERT INTO hourly (kind, item, hour, views, hits) SELECT kind, item, to_timestamp(3600), views, hits FROM totals`)
	report, err := counts.Compare(ctx, pool, postgres.Schema)
	require.NoError(t, err)
	require.NoError(t, report.Err())

	change(`UPDATE totals SET item = 'c' WHERE item = 'b'; UPDATE hourly SET hour = to_timestamp(7200) WHERE item = 'a'`)
	report, err = counts.Compare(ctx, pool, postgres.Schema)
	require.NoError(t, err)
	require.ErrorContains(t, report.Err(), `views of post "b": -1`)
	assert.Equal(t, recount.Drift{Lost: 1, Doubled: 1}, report.Views)
	assert.Equal(t, recount.Drift{Lost: 2, Doubled: 2}, report.HourlyHits)
}
