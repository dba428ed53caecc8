package sink

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
)

// Bounds on one statement, so that neither side holds much of a large flush twice.
const (
	statementRows  = 10_000
	statementBytes = 1 << 20
)

// journalRow is as many fingerprints as fit one page of Postgres.
const journalRow = 672 * dedup.FingerprintSize

// Flush implements [aggregator.Store].
func (s *Store) Flush(ctx context.Context, flush *aggregator.Flush) (rear int64, err error) {
	return inTransaction(ctx, s, func(tx transaction) (int64, error) {
		for _, step := range []func(context.Context, *aggregator.Flush) error{
			tx.advanceCheckpoints, tx.holdGenerations, tx.addJournal, tx.addRejects, tx.noteUncounted, tx.addActivity, tx.addCounts,
		} {
			if err := step(ctx, flush); err != nil {
				return 0, err
			}
		}
		return value[int64](ctx, tx, "rear")
	})
}

func (tx transaction) advanceCheckpoints(ctx context.Context, flush *aggregator.Flush) error {
	type p = aggregator.Progress
	number := func(field func(p) int64) []int64 { return column(flush.Progress, field) }
	advanced, err := tx.change(ctx, "advance_checkpoints", flush.Lease.Version,
		column(flush.Progress, func(p p) int32 { return p.Partition }),
		number(func(p p) int64 { return p.Next }),
		column(flush.Progress, func(p p) int32 { return p.Epoch }),
		number(func(p p) int64 { return p.End }),
		number(func(p p) int64 { return p.Front }),
		column(flush.Progress, func(p p) bool { return p.CaughtUp }),
		number(func(p p) int64 { return p.Tally.Views }),
		number(func(p p) int64 { return p.Tally.Repeats }),
		number(func(p p) int64 { return p.Tally.Bots }),
		number(func(p p) int64 { return p.Tally.Passed }),
		number(func(p p) int64 { return p.Tally.Rejects }),
		number(func(p p) int64 { return p.Tally.NoViewer }),
	)
	if err == nil && advanced < int64(len(flush.Progress)) {
		return aggregator.ErrFenced
	}
	return err
}

func (tx transaction) holdGenerations(ctx context.Context, flush *aggregator.Flush) error {
	if len(flush.Claimed) == 0 {
		return nil
	}
	shards := column(flush.Claimed, func(c *aggregator.Claimed) aggregator.Shard { return c.Shard })
	held, err := value[int](ctx, tx, "hold_generations", shardColumns(shards)...)
	if err == nil && held < len(shards) {
		return aggregator.ErrStale
	}
	return err
}

// addJournal uses COPY, which keeps rows that are seldom read again from filling Postgres's cache.
func (tx transaction) addJournal(ctx context.Context, flush *aggregator.Flush) error {
	var rows [][]any
	for _, claimed := range flush.Claimed {
		for _, part := range claimed.Won {
			for row := range slices.Chunk(part, journalRow) {
				rows = append(rows, []any{claimed.Window, int16(claimed.Index), row})
			}
		}
	}
	if len(rows) == 0 {
		return nil
	}
	ctx, cancel := tx.store.untilAnswered(ctx)
	defer cancel()
	table := pgx.Identifier{tx.store.Schema, tx.store.shadow + "journal"}
	_, err := tx.CopyFrom(ctx, table, []string{"start", "shard", "fingerprints"}, pgx.CopyFromRows(rows))
	return named(err)
}

func (tx transaction) addRejects(ctx context.Context, flush *aggregator.Flush) error {
	for _, p := range flush.Progress {
		if p.ReadAgainTo > 0 {
			if err := tx.exec(ctx, "strike_pending", p.Partition, p.ReadAgainTo); err != nil {
				return err
			}
		}
	}
	type r = *aggregator.Reject
	for runs := range slices.Chunk(flush.Rejects, statementRows) {
		err := tx.exec(ctx, "add_rejects",
			column(runs, func(r r) int32 { return r.Partition }),
			column(runs, func(r r) int64 { return r.First }),
			column(runs, func(r r) int64 { return r.Last }),
			column(runs, func(r r) int64 { return r.Records }),
			column(runs, func(r r) string { return r.Reason }))
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx transaction) noteUncounted(ctx context.Context, flush *aggregator.Flush) error {
	for _, p := range flush.Progress {
		if gaps := p.Compacted; gaps.Offsets > 0 {
			if err := tx.exec(ctx, "note_compacted", p.Partition, gaps.First, gaps.Last, gaps.Offsets, ReasonCompacted); err != nil {
				return err
			}
		}
	}
	if flush.KeptBefore == 0 {
		return nil
	}
	return tx.exec(ctx, "note_kept", flush.KeptBefore)
}

func (tx transaction) addActivity(ctx context.Context, flush *aggregator.Flush) error {
	type a = *aggregator.Activity
	for hours := range slices.Chunk(flush.Activity, statementRows) {
		err := tx.exec(ctx, "add_activity",
			column(hours, func(a a) int64 { return a.Hour }),
			column(hours, func(a a) int32 { return a.Partition }),
			column(hours, func(a a) int64 { return a.Hits }),
			column(hours, func(a a) int64 { return a.First }),
			column(hours, func(a a) int64 { return a.Last }))
		if err != nil {
			return err
		}
	}
	return nil
}
