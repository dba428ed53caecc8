package sink

import (
	"context"
	"math"

	"github.com/viewcount/viewcount/aggregator"
)

// Counts is views, and hits: views plus repeats.
type Counts struct{ Views, Hits int64 }

// Erasable is what an erasure would take from the totals now.
func (s *Store) Erasable(ctx context.Context, e aggregator.Erasure) (Counts, error) {
	return inTransaction(ctx, s, func(tx transaction) (Counts, error) { return tx.erasable(ctx, e) })
}

// Erase removes what the erasure covers, and stores it for the workers. Records that were flushed
// since its ends were taken are covered too. It returns what the totals have lost.
func (s *Store) Erase(ctx context.Context, e aggregator.Erasure) (erased Counts, err error) {
	err = s.fenced(ctx, func(tx transaction) (err error) {
		if erased, err = tx.erasable(ctx, e); err != nil {
			return err
		}
		if err := tx.exec(ctx, "note_erasure", e.Kind, e.Item, e.Start, e.Finish, e.Ends); err != nil {
			return err
		}
		if err := tx.exec(ctx, "erase_hours", e.Kind, e.Item, e.Start, e.Finish); err != nil {
			return err
		}
		return tx.exec(ctx, "erase_total", e.Kind, e.Item, coversAllTime(e))
	})
	return erased, err
}

func (tx transaction) erasable(ctx context.Context, e aggregator.Erasure) (Counts, error) {
	return one[Counts](ctx, tx, "erasable", e.Kind, e.Item, e.Start, e.Finish, coversAllTime(e))
}

func coversAllTime(e aggregator.Erasure) bool { return e.Start == 0 && e.Finish == math.MaxInt64 }
