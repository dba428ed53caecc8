package query

import (
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// keptPeriods are ranked ahead of any request, as is AllTime. The shortest comes first.
var keptPeriods = []time.Duration{time.Hour, day, 7 * day, 30 * day}

// monthLifetime bounds how long a month holds the names of items that have dropped out of it.
const monthLifetime = 7 * day

// standings are the kept rankings at one moment. They are never changed once made.
type standings struct {
	edition Edition
	asOf    time.Time
	from    map[time.Duration]time.Time
	boards  map[time.Duration]board
}

// ranker makes standings, each from the last and what has been flushed since. After an error it is
// still right: it reads the same hours again.
type ranker struct {
	reader   *Reader
	last     *standings
	activity map[int64]int64 // hits by hour, when last was made
	month    *month
	loadedAt time.Time
}

func (k *ranker) next(ctx context.Context) (*standings, error) {
	err := k.reader.snapshot(ctx, func(tx pgx.Tx, counter Counter) error {
		if _, err := tx.Exec(ctx, k.reader.sql["stay_in_background"]); err != nil {
			return err
		}
		next, err := emptyStandings(counter)
		if err != nil {
			return err
		}
		activity, err := k.readActivity(ctx, tx)
		if err != nil {
			return err
		}
		if !k.canBuildOnLast(counter, activity) {
			k.last = nil
		}
		if k.last != nil && maps.Equal(activity, k.activity) && maps.EqualFunc(next.from, k.last.from, time.Time.Equal) {
			next.boards = k.last.boards
		} else if err := k.rank(ctx, tx, next, activity); err != nil {
			return err
		}
		k.last, k.activity = next, activity
		return nil
	})
	return k.last, err
}

// canBuildOnLast also notices a Postgres restored from a backup, where counts fall within an edition.
func (k *ranker) canBuildOnLast(counter Counter, activity map[int64]int64) bool {
	for hour, hits := range k.activity {
		if activity[hour] < hits {
			return false
		}
	}
	return k.last != nil && k.last.edition == counter.Edition() && counter.AsOf.Sub(k.loadedAt) < monthLifetime
}

func emptyStandings(counter Counter) (*standings, error) {
	calendar, err := counter.Rules.Calendar()
	if err != nil {
		return nil, err
	}
	s := &standings{counter.Edition(), counter.AsOf, map[time.Duration]time.Time{}, map[time.Duration]board{}}
	for _, period := range keptPeriods {
		s.from[period] = firstHour(calendar, counter.AsOf, period)
	}
	return s, nil
}

func (k *ranker) readActivity(ctx context.Context, tx pgx.Tx) (map[int64]int64, error) {
	var hour time.Time
	var hits int64
	activity := map[int64]int64{}
	err := k.stream(ctx, tx, "activity", nil, []any{&hour, &hits}, func() { activity[hour.Unix()] = hits })
	return activity, err
}

func (k *ranker) rank(ctx context.Context, tx pgx.Tx, next *standings, activity map[int64]int64) (err error) {
	var earlier board
	if k.last != nil {
		earlier = k.last.boards[AllTime]
	}
	if next.boards[AllTime], err = k.rankTotals(ctx, tx, earlier); err != nil {
		return err
	}
	var starts []int64
	for _, period := range keptPeriods {
		starts = append(starts, next.from[period].Unix())
	}
	oldest := time.Unix(starts[len(starts)-1], 0)
	if k.last == nil {
		k.month, k.loadedAt = newMonth(), next.asOf
		err = k.readHours(ctx, tx, "hours_since", oldest)
		k.month.trim()
	} else {
		err = k.readChangedHours(ctx, tx, activity, oldest)
	}
	if err != nil {
		return err
	}
	for i, b := range k.month.rank(starts, next.asOf.Unix()) {
		next.boards[keptPeriods[i]] = b
	}
	return nil
}

// rankTotals fetches only the items that reach their kind's earlier floor, or all if too few do.
func (k *ranker) rankTotals(ctx context.Context, tx pgx.Tx, earlier board) (board, error) {
	var kinds []string
	var floors []int64
	for kind, ofKind := range earlier {
		kinds, floors = append(kinds, kind), append(floors, max(ofKind.floor, 1))
	}
	var c Count
	b := board{}
	if err := k.stream(ctx, tx, "totals_reaching", []any{kinds, floors}, []any{&c.Kind, &c.Item, &c.Views, &c.Hits}, func() { b.offer(c) }); err != nil {
		return nil, err
	}
	b.settle()
	for kind, ofKind := range earlier {
		if b[kind] == nil || b[kind].floor < ofKind.floor {
			return k.rankTotals(ctx, tx, nil)
		}
	}
	return b, nil
}

func (k *ranker) readChangedHours(ctx context.Context, tx pgx.Tx, activity map[int64]int64, oldest time.Time) error {
	var changed []time.Time
	for hour, hits := range activity {
		if hour >= oldest.Unix() && hits != k.activity[hour] {
			changed = append(changed, time.Unix(hour, 0))
			delete(k.month.hours, hour)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return k.readHours(ctx, tx, "hours_among", changed)
}

func (k *ranker) readHours(ctx context.Context, tx pgx.Tx, statement string, which any) error {
	var hour pgtype.Timestamptz
	var kind, item pgtype.DriverBytes
	var views, hits int64
	return k.stream(ctx, tx, statement, []any{which}, []any{&hour, &kind, &item, &views, &hits}, func() {
		k.month.add(hour.Time.Unix(), kind, item, views, hits)
	})
}

// stream scans each row into columns and calls each, holding no more than that row.
func (k *ranker) stream(ctx context.Context, tx pgx.Tx, statement string, args, columns []any, each func()) error {
	rows, err := tx.Query(ctx, k.reader.sql[statement], args...)
	if err != nil {
		return err
	}
	_, err = pgx.ForEachRow(rows, columns, func() error {
		each()
		return nil
	})
	return err
}
