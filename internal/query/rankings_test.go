package query_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/query"
)

const day = 24 * time.Hour

type flush struct {
	hour   time.Time
	counts []query.Count
}

// naiveTop ranks the flushes with none of the package's code.
func naiveTop(flushes []flush, q query.TopQuery, now time.Time) []query.Count {
	sums := map[[2]string]query.Count{}
	for _, f := range flushes {
		if q.Since != query.AllTime && (f.hour.After(now) || f.hour.Before(now.Add(-q.Since).Truncate(time.Hour))) {
			continue
		}
		for _, c := range f.counts {
			old := sums[[2]string{c.Kind, c.Item}]
			sums[[2]string{c.Kind, c.Item}] = count(c.Kind, c.Item, old.Views+c.Views, old.Hits+c.Hits)
		}
	}
	ranked := slices.DeleteFunc(slices.AppendSeq([]query.Count{}, maps.Values(sums)), func(c query.Count) bool {
		return c.Views == 0 || q.Kind != "" && c.Kind != q.Kind
	})
	slices.SortFunc(ranked, func(a, b query.Count) int {
		return cmp.Or(cmp.Compare(b.Views, a.Views), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Item, b.Item))
	})
	return ranked[:min(q.Limit, len(ranked))]
}

// randomFlush has many ties, and some items that are popular in every hour or in this one alone.
func randomFlush(random *rand.Rand) flush {
	ages := []int{-2, 0, 0, 1, 2, 24, 25, 168, 169, 720, 721, random.IntN(900)}
	f := flush{hour: time.Now().Truncate(time.Hour).Add(-time.Duration(ages[random.IntN(len(ages))]) * time.Hour)}
	for _, item := range random.Perm(1500)[:300] {
		views := random.Int64N(4) + int64(300/(item+1))
		if random.IntN(300) == 0 {
			views += 200
		}
		f.counts = append(f.counts, count([]string{"page", "page", "post"}[random.IntN(3)], strconv.Itoa(item), views, views+1))
	}
	return f
}

func TestRankingsStayExactThroughFlushesAndErasures(t *testing.T) {
	counter := newCounter(t, "UTC")
	reader := counter.Reader()
	rankings := query.NewRankings(reader)
	refresh := rankings.Refresher()
	random := rand.New(rand.NewPCG(7, 7))
	var flushes []flush
	for round := range 12 {
		for range random.IntN(8) {
			f := randomFlush(random)
			counter.Add(f.hour, f.counts...)
			flushes = append(flushes, f)
		}
		if round%4 == 3 {
			leader := naiveTop(flushes, query.TopQuery{Limit: 1}, time.Now())[0].Item
			counter.Erase(leader)
			for i := range flushes {
				flushes[i].counts = slices.DeleteFunc(flushes[i].counts, func(c query.Count) bool { return c.Item == leader })
			}
		}
		require.NoError(t, refresh(t.Context()))
		compareRankings(t, reader, rankings, flushes)
	}
}

func compareRankings(t *testing.T, reader *query.Reader, rankings *query.Rankings, flushes []flush) {
	seen, err := reader.Counter(t.Context())
	require.NoError(t, err)
	for _, since := range []time.Duration{query.AllTime, time.Hour, day, 7 * day, 30 * day} {
		for kind, limit := range map[string]int{"": 100, "page": 3, "post": 100, "unknown": 10} {
			q := query.TopQuery{Kind: kind, Since: since, Limit: limit}
			kept, ok := rankings.Top(seen, q)
			require.True(t, ok)
			require.Equal(t, naiveTop(flushes, q, kept.AsOf), kept.Counts, "kept %+v", q)
			direct, err := reader.Top(t.Context(), q)
			require.NoError(t, err)
			require.Equal(t, naiveTop(flushes, q, direct.AsOf), direct.Counts, "direct %+v", q)
		}
	}
}

func TestRankingsFollowARestoreFromABackup(t *testing.T) {
	counter := newCounter(t, "UTC")
	rankings := query.NewRankings(counter.Reader())
	refresh := rankings.Refresher()
	saved, lost := flush{hour: time.Now().Truncate(time.Hour).Add(-2 * time.Hour)}, flush{hour: time.Now().Truncate(time.Hour)}
	for item := range 150 {
		saved.counts = append(saved.counts, count("page", strconv.Itoa(item), int64(item), 200))
		lost.counts = append(lost.counts, count("page", strconv.Itoa(item), 500, 500))
	}
	counter.Add(saved.hour, saved.counts...)
	counter.Add(lost.hour, lost.counts...)
	require.NoError(t, refresh(t.Context()))

	counter.Exec(`TRUNCATE {schema}.totals, {schema}.hourly, {schema}.activity`)
	counter.Add(saved.hour, saved.counts...)
	require.NoError(t, refresh(t.Context()))
	compareRankings(t, counter.Reader(), rankings, []flush{saved})
}

func TestRankingsDoNotAnswerWhenStale(t *testing.T) {
	counter := newCounter(t, "UTC")
	counter.Add(time.Now(), count("page", "a", 1, 1), count("video", "b", 1, 1))
	rankings := query.NewRankings(counter.Reader())
	answers := func(later time.Duration, q query.TopQuery) bool {
		seen, err := counter.Reader().Counter(t.Context())
		require.NoError(t, err)
		seen.AsOf = seen.AsOf.Add(later)
		_, ok := rankings.Top(seen, q)
		return ok
	}
	ten := query.TopQuery{Limit: 10}
	assert.False(t, answers(0, ten), "before the first refresh")
	require.NoError(t, rankings.Refresher()(t.Context()))
	assert.True(t, answers(0, ten))
	assert.Equal(t, []string{"page", "video"}, rankings.Kinds())
	assert.False(t, answers(29*time.Second, ten), "too old")
	assert.False(t, answers(0, query.TopQuery{Limit: 101}), "deeper than kept")
	assert.False(t, answers(0, query.TopQuery{Limit: 10, Since: 3 * time.Hour}), "not a kept period")
	counter.Erase("a")
	assert.False(t, answers(0, ten), "after an erase")
}

func TestRestKeepsARankingYoungAndItsUpkeepSmall(t *testing.T) {
	for work := time.Millisecond; work < 9*time.Second; work += work / 2 {
		assert.LessOrEqual(t, work+query.Rest(work)+work, query.MaxRankingAge, work)
		if work < 2*time.Second {
			assert.Less(t, 10*work, work+query.Rest(work), work)
		}
	}
}
