package query

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/viewcount/viewcount/internal/rules"
)

// AllTime is the period of a ranking by totals, imports included.
const AllTime time.Duration = 0

const (
	day = 24 * time.Hour

	// Past these, adding up a period's rows is quicker than looking up candidates.
	shortestProven = 6 * time.Hour
	mostCandidates = 3000
)

// ParsePeriod reads a length of time such as 1h, 24h or 7d. Nothing, or "all", is AllTime.
func ParsePeriod(text string) (time.Duration, error) {
	span, err := rules.ParseSpan(text)
	switch {
	case text == "" || text == "all" || span == rules.Forever:
		return AllTime, nil
	case err != nil || span == rules.Off:
		return 0, Invalidf("since is %q: use a length of time such as 1h, 24h, 7d or 30d, or all", text)
	}
	return span.Duration(), nil
}

// TopQuery asks for the most viewed items of a period that ends now. With no Kind it ranks all kinds together.
type TopQuery struct {
	Kind  string
	Since time.Duration
	Limit int
}

// Ranking lists items by views, and equals by kind and item. It leaves out items with no view.
type Ranking struct {
	Counts []Count   `json:"counts"`
	From   time.Time `json:"from,omitzero"` // the start of the first hour counted; zero for all time
	AsOf   time.Time `json:"as_of"`
}

// Top ranks straight from the tables. A server asks Rankings instead.
func (r *Reader) Top(ctx context.Context, q TopQuery) (ranking Ranking, err error) {
	if err := checkNames(q.Kind); err != nil {
		return ranking, err
	}
	err = r.snapshot(ctx, func(tx pgx.Tx, counter Counter) error {
		ranking.AsOf = counter.AsOf
		if q.Since == AllTime {
			ranking.Counts, err = collect[Count](ctx, tx, r.sql["top_ever"], q.Kind, q.Limit)
			return err
		}
		calendar, err := counter.Rules.Calendar()
		if err != nil {
			return err
		}
		ranking.From = firstHour(calendar, counter.AsOf, q.Since)
		ranking.Counts, err = r.topBetween(ctx, tx, q, ranking.From, ranking.AsOf)
		return err
	})
	return ranking, err
}

// topBetween first tries the items with the largest totals, since none has more views in a period
// than in all. Where a few items draw most views, that proves the ranking from a few thousand
// hourly rows. Otherwise it adds up all of the period's.
func (r *Reader) topBetween(ctx context.Context, tx pgx.Tx, q TopQuery, first, last time.Time) ([]Count, error) {
	if q.Since >= shortestProven && q.Limit < mostCandidates/2 {
		candidates, err := collect[Count](ctx, tx, r.sql["top_ever"], q.Kind, mostCandidates)
		if err != nil {
			return nil, err
		}
		best := []Count{}
		for tried, next := 0, q.Limit+1; next < len(candidates); tried, next = next, 2*next {
			sums, err := r.sumBetween(ctx, tx, candidates[tried:next], first, last)
			if err != nil {
				return nil, err
			}
			best = append(best, sums...)
			slices.SortFunc(best, byRank)
			if len(best) >= q.Limit && best[q.Limit-1].Views > candidates[next].Views {
				return best[:q.Limit], nil
			}
		}
	}
	return collect[Count](ctx, tx, r.sql["top_between"], q.Kind, q.Limit, first, last)
}

func (r *Reader) sumBetween(ctx context.Context, tx pgx.Tx, of []Count, first, last time.Time) ([]Count, error) {
	kinds, items := make([]string, len(of)), make([]string, len(of))
	for i, count := range of {
		kinds[i], items[i] = count.Kind, count.Item
	}
	return collect[Count](ctx, tx, r.sql["sums_between"], kinds, items, first, last)
}

// firstHour rounds a period's start down, since counts are kept by the hour and none of the period's may be missing.
func firstHour(calendar *rules.Calendar, now time.Time, period time.Duration) time.Time {
	start, _ := calendar.Hour(now.Add(-period).Unix())
	return time.Unix(start, 0).In(calendar.Location())
}
