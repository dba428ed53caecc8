package sink

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
)

// journalFetch is how many rows of the journal a load holds in memory at once.
const journalFetch = 256

// OpenWindows implements [aggregator.Store].
func (s *Store) OpenWindows(ctx context.Context, lease aggregator.Lease, wanted []aggregator.Window) ([]aggregator.Window, error) {
	starts := column(wanted, func(w aggregator.Window) int64 { return w.Start })
	finishes := column(wanted, func(w aggregator.Window) int64 { return w.Finish })
	shardBits := column(wanted, func(w aggregator.Window) int16 { return int16(w.ShardBits) })
	return inTransaction(ctx, s, func(tx transaction) ([]aggregator.Window, error) {
		if err := tx.exec(ctx, "create_windows", starts, finishes, shardBits); err != nil {
			return nil, err
		}
		windows, err := all[aggregator.Window](ctx, tx, "windows", starts)
		if err != nil {
			return nil, err
		}
		return windows, tx.checkLease(ctx, lease)
	})
}

// LoadShards implements [aggregator.Store].
func (s *Store) LoadShards(ctx context.Context, lease aggregator.Lease, shards []aggregator.Reload, loader aggregator.Loader) ([]aggregator.Loaded, error) {
	return inTransaction(ctx, s, func(tx transaction) ([]aggregator.Loaded, error) {
		// Most calls only learn what another worker has loaded, and need not wait for that worker's flush.
		loaded := make([]aggregator.Loaded, len(shards))
		if err := tx.decide(ctx, "read_shards", shards, loaded); err != nil {
			return nil, err
		}
		// The lock waits for the flushes that rest on the old generations, and keeps later ones out.
		if err := tx.decide(ctx, "lock_shards", shards, loaded); err != nil {
			return nil, err
		}
		if err := tx.checkLease(ctx, lease); err != nil {
			return nil, err
		}
		var fresh []aggregator.Shard
		for i, shard := range shards {
			if loaded[i].Generation == shard.Fresh {
				fresh = append(fresh, aggregator.Shard{Window: shard.Window, Index: shard.Index, Generation: shard.Fresh})
			}
		}
		return loaded, tx.load(ctx, fresh, loader)
	})
}

// decide settles, by what the statement reads, each shard for which no other worker's generation has been found.
func (tx transaction) decide(ctx context.Context, statement string, shards []aggregator.Reload, loaded []aggregator.Loaded) error {
	var open []int
	for i, shard := range shards {
		if loaded[i].Generation == 0 || loaded[i].Generation == shard.Fresh {
			open = append(open, i)
		}
	}
	if len(open) == 0 {
		return nil
	}
	stored, err := all[struct {
		Generation int64
		Valid      bool
	}](ctx, tx, statement, shardColumns(column(open, func(i int) aggregator.Shard { return shards[i].Shard }))[:2]...)
	if err != nil {
		return err
	}
	if len(stored) < len(open) {
		return aggregator.ErrStale
	}
	for at, i := range open {
		loaded[i] = shards[i].Decide(stored[at].Generation, stored[at].Valid)
	}
	return nil
}

// load reads the journal in a statement after the lock, whose snapshot therefore shows every flush.
func (tx transaction) load(ctx context.Context, fresh []aggregator.Shard, loader aggregator.Loader) error {
	if len(fresh) == 0 {
		return nil
	}
	if err := tx.exec(ctx, "open_journal", shardColumns(fresh)...); err != nil {
		return err
	}
	for more := true; more; {
		parts, err := collect(ctx, tx, pgx.RowToStructByPos[dedup.Won], fmt.Sprintf("FETCH %d FROM journal", journalFetch), pgx.QueryExecModeDescribeExec)
		if err != nil {
			return err
		}
		if err := loader.Fill(ctx, parts); err != nil {
			return err
		}
		more = len(parts) == journalFetch
	}
	if err := loader.Seal(ctx, column(fresh, func(s aggregator.Shard) int64 { return s.Generation })); err != nil {
		return err
	}
	return tx.exec(ctx, "set_generations", shardColumns(fresh)...)
}

// JournalSize implements [aggregator.Store].
func (s *Store) JournalSize(ctx context.Context, windows []int64) (int64, error) {
	bytes, err := ask[int64](ctx, s, "journal_bytes", windows)
	return bytes / dedup.FingerprintSize, err
}

func shardColumns(shards []aggregator.Shard) []any {
	return []any{
		column(shards, func(s aggregator.Shard) int64 { return s.Window }),
		column(shards, func(s aggregator.Shard) int16 { return int16(s.Index) }),
		column(shards, func(s aggregator.Shard) int64 { return s.Generation }),
	}
}
