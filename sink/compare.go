package sink

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Comparison is how a recount differs from the live counter.
type Comparison struct {
	Items       int64        `json:"items"`
	Views       int64        `json:"views"` // that the recount has more, in all
	Hits        int64        `json:"hits"`
	Differences []Difference `json:"differences" db:"-"` // the largest first
}

// Difference is an item whose totals or history differ.
type Difference struct {
	Kind         string `json:"kind"`
	Item         string `json:"item"`
	Views        int64  `json:"views"`
	Hits         int64  `json:"hits"`
	RecountViews int64  `json:"recount_views"`
	RecountHits  int64  `json:"recount_hits"`
}

// FindChanges notes the items whose totals a swap would change.
func (s *Shadow) FindChanges(ctx context.Context, catchUp func(context.Context) error) error {
	return s.atSameOffsets(ctx, catchUp, func(tx transaction) error { return tx.exec(ctx, "find_changes", s.since) })
}

// FindDifferences notes the items whose totals or history differ, comparing views within the grain that holds each hour.
// It tells whether some only lack views, which under live traffic may be waiting for their flush.
func (s *Shadow) FindDifferences(ctx context.Context, catchUp func(context.Context) error, grain func(hour int64) int64) (doubtful bool, err error) {
	err = s.atSameOffsets(ctx, catchUp, func(tx transaction) error {
		hours, err := value[[]int64](ctx, tx, "shadow_hours")
		if err != nil {
			return err
		}
		if err := tx.exec(ctx, "find_differences", s.since, hours, column(hours, grain)); err != nil {
			return err
		}
		doubtful, err = value[bool](ctx, tx, "any_views_missing")
		return err
	})
	return doubtful, err
}

// ExcuseUnflushedWinners forgets the doubtful differences that the records since then explain.
func (s *Shadow) ExcuseUnflushedWinners(ctx context.Context) error {
	return s.do(ctx, "excuse_unflushed_winners")
}

// Comparison sums up what was noted, and lists the largest differences.
func (s *Shadow) Comparison(ctx context.Context, limit int) (Comparison, error) {
	return inTransaction(ctx, s.Store, func(tx transaction) (Comparison, error) {
		comparison, err := one[Comparison](ctx, tx, "difference_summary")
		if err == nil {
			comparison.Differences, err = all[Difference](ctx, tx, "largest_differences", limit)
		}
		return comparison, err
	})
}

// atSameOffsets compares in a snapshot in which both have read the same records.
// The workers wait only until the snapshot is taken.
func (s *Shadow) atSameOffsets(ctx context.Context, catchUp func(context.Context) error, compare func(transaction) error) error {
	var snapshot transaction
	err := s.live.transact(ctx, func(tx transaction) (err error) {
		if err := tx.exec(ctx, "lock_counter"); err != nil {
			return err
		}
		if err := s.level(ctx, tx, catchUp); err != nil {
			return err
		}
		snapshot, err = s.begin(ctx, pgx.RepeatableRead, s.Timeout) // its first statement fixes what it sees
		return err
	})
	if snapshot.Tx != nil {
		defer snapshot.rollback(ctx)
	}
	if err != nil {
		return err
	}
	if err := snapshot.execEach(ctx, []string{"plan_large_joins", "clear_differences"}); err != nil {
		return err
	}
	if err := compare(snapshot); err != nil {
		return err
	}
	return named(snapshot.Commit(ctx))
}
