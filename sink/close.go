package sink

import (
	"context"
	"time"
)

// CloseWindows closes the windows that have had no event for the late limit, and deletes their journals.
// It returns how many it closed. Any number of workers may call it at once.
func (s *Store) CloseWindows(ctx context.Context, lateLimit time.Duration) (total int, err error) {
	for {
		closed, err := inTransaction(ctx, s, func(tx transaction) (int, error) { return tx.closeSomeWindows(ctx, lateLimit) })
		if err != nil || closed == 0 {
			return total, err
		}
		total += closed
	}
}

func (tx transaction) closeSomeWindows(ctx context.Context, lateLimit time.Duration) (int, error) {
	starts, err := value[[]int64](ctx, tx, "closable_windows", lateLimit, nil)
	if err != nil || len(starts) == 0 {
		return 0, err
	}
	if err := tx.exec(ctx, "lock_windows_shards", starts); err != nil {
		return 0, err
	}
	// A flush that the lock waited for may have brought one of them an event.
	if starts, err = value[[]int64](ctx, tx, "closable_windows", lateLimit, starts); err != nil {
		return 0, err
	}
	return len(starts), tx.exec(ctx, "close_windows", starts)
}
