package sink

import (
	"context"
	"time"
)

// Backlog is what is pending.
type Backlog struct {
	Offsets  int64
	Rejected int64 // records
	Skipped  int64 // offsets
	Unowned  bool  // some of it is in a partition that no worker has flushed lately
}

// MarkPending has the partitions' owners read again what was never counted, from an offset of each on.
func (s *Store) MarkPending(ctx context.Context, from []int64) error {
	return s.fenced(ctx, func(tx transaction) error {
		var marked int64
		for partition, offset := range from {
			if err := tx.exec(ctx, "split_unsettled", partition, offset); err != nil {
				return err
			}
			ranges, err := tx.change(ctx, "mark_pending", partition, offset)
			if err != nil {
				return err
			}
			marked += ranges
		}
		if marked == 0 {
			return errNoChange
		}
		return nil
	})
}

// Backlog sums up the pending ranges.
func (s *Store) Backlog(ctx context.Context) (Backlog, error) {
	return inTransaction(ctx, s, func(tx transaction) (Backlog, error) { return one[Backlog](ctx, tx, "pending_summary") })
}

// RejectsBetween counts the rejected records from one offset of each partition up to another.
func (s *Store) RejectsBetween(ctx context.Context, from, to []int64) (int64, error) {
	return ask[int64](ctx, s, "rejects_between", from, to)
}

// RejectGroup is the records rejected for one reason, and the latest of them.
type RejectGroup struct {
	Reason    string    `json:"reason"`
	Records   int64     `json:"records"`
	LastAt    time.Time `json:"last_at"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	InLog     bool      `json:"-"` // as far as the counter knows
}

// RejectGroups groups the rejects by reason.
func (s *Store) RejectGroups(ctx context.Context) ([]RejectGroup, error) {
	return inTransaction(ctx, s, func(tx transaction) ([]RejectGroup, error) { return all[RejectGroup](ctx, tx, "reject_groups") })
}
