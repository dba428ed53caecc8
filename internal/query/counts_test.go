package query_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/query/querytest"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/testenv"
	"github.com/viewcount/viewcount/sink"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var count = querytest.Count

func newCounter(t *testing.T, zone string) *querytest.Counter {
	under := rules.Default()
	under.Timezone = zone
	return querytest.New(t, testenv.Postgres(t), "views", under)
}

func TestCountsComeInTheOrderAsked(t *testing.T) {
	counter := newCounter(t, "UTC")
	odd := `a,"b"}'; DROP TABLE totals --\`
	counter.Add(time.Now(), count("page", "1", 3, 5), count("post", "1", 1<<53+1, 1<<60), count("page", odd, 2, 2))

	counts, err := counter.Reader().Counts(t.Context(), "", []string{odd, "NULL", "1", odd})
	require.NoError(t, err)
	assert.Equal(t, []query.Count{count("page", odd, 2, 2), count("page", "NULL", 0, 0), count("page", "1", 3, 5), count("page", odd, 2, 2)}, counts)

	counts, err = counter.Reader().Counts(t.Context(), "post", []string{"1"})
	require.NoError(t, err)
	assert.Equal(t, []query.Count{count("post", "1", 1<<53+1, 1<<60)}, counts)

	for _, item := range []string{"", "a\x00", "\xff"} {
		_, err := counter.Reader().Counts(t.Context(), "", []string{"1", item})
		require.ErrorAs(t, err, new(query.InvalidError))
		assert.ErrorContains(t, err, "item 2")
	}
}

func TestSearch(t *testing.T) {
	counter := newCounter(t, "UTC")
	counter.Add(time.Now(), count("page", "/go", 1, 1), count("page", "/Go/faq", 9, 9), count("post", "a/going", 5, 5),
		count("page", "100%", 2, 2), count("page", "/조회수", 3, 3))
	find := func(kind, text string) (items []string) {
		counts, err := counter.Reader().Search(t.Context(), kind, text, 10)
		require.NoError(t, err)
		for _, found := range counts {
			items = append(items, found.Item)
		}
		return items
	}
	assert.Equal(t, []string{"/go", "/Go/faq", "a/going"}, find("", "/go"))
	assert.Equal(t, []string{"a/going"}, find("post", "GO"))
	assert.Equal(t, []string{"100%"}, find("", "%"))
	assert.Equal(t, []string{"/조회수"}, find("", "조회"))
}

func TestASchemaWithNoCounterSaysSo(t *testing.T) {
	counter := newCounter(t, "UTC")
	_, err := query.Open(t.Context(), counter.Pool, "nowhere")
	require.ErrorAs(t, err, new(sink.NoCounterError))

	counter.Exec(`DELETE FROM {schema}.counter`)
	_, err = counter.Reader().Status(t.Context())
	require.ErrorAs(t, err, new(sink.NoCounterError))
}
