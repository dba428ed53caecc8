package query

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/viewcount/viewcount/internal/rules"
)

// AllTime is the period of a ranking by totals, imports included.
const AllTime time.Duration = 0

const day = 24 * time.Hour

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
		ranking.Counts, err = collect[Count](ctx, tx, r.sql["top_between"], q.Kind, q.Limit, ranking.From, ranking.AsOf)
		return err
	})
	return ranking, err
}

// firstHour rounds a period's start down, since counts are kept by the hour and none of the period's may be missing.
func firstHour(calendar *rules.Calendar, now time.Time, period time.Duration) time.Time {
	start, _ := calendar.Hour(now.Add(-period).Unix())
	return time.Unix(start, 0).In(calendar.Location())
}
