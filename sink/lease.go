package sink

import (
	"context"
	"errors"
	"slices"

	"github.com/viewcount/viewcount/aggregator"
)

// TakeOver implements [aggregator.Store]. While it holds the checkpoints' rows, nothing can change the rules.
func (s *Store) TakeOver(ctx context.Context, lease aggregator.Lease) (aggregator.State, error) {
	return inTransaction(ctx, s, func(tx transaction) (state aggregator.State, err error) {
		if err := tx.exec(ctx, "take_over", lease.Partitions, lease.Version, s.Owner); err != nil {
			return state, err
		}
		counter, err := tx.counter(ctx)
		if err != nil {
			return state, err
		}
		if err := counter.CheckTopic(s.Schema, s.Topic); err != nil {
			return state, err
		}
		state = counter.State()
		if s.shadow != "" && counter.ClosedBefore != 0 {
			state.KeptRules = &counter.EarlierRules[0]
		}
		if state.Checkpoints, err = tx.checkpoints(ctx); err != nil {
			return state, err
		}
		state.Partitions = len(state.Checkpoints)
		state.Checkpoints = slices.DeleteFunc(state.Checkpoints, func(c aggregator.Checkpoint) bool {
			return !slices.Contains(lease.Partitions, c.Partition)
		})
		state.Erasures, err = all[aggregator.Erasure](ctx, tx, "erasures")
		return state, err
	})
}

// State is the counter's part of what a session starts from.
func (c Counter) State() aggregator.State {
	state := aggregator.State{Revision: c.Revision, Rules: c.Rules, ClusterID: c.ClusterID, TopicIDs: c.TopicIDs, ClosedBefore: c.ClosedBefore}
	copy(state.Key[:], c.Key)
	return state
}

// Pending implements [aggregator.Store].
func (s *Store) Pending(ctx context.Context, lease aggregator.Lease, partition int32, from int64, limit int) ([]aggregator.Range, error) {
	return inTransaction(ctx, s, func(tx transaction) ([]aggregator.Range, error) {
		ranges, err := all[aggregator.Range](ctx, tx, "pending", partition, from, limit)
		if err != nil {
			return nil, err
		}
		lease.Partitions = []int32{partition}
		return ranges, tx.checkLease(ctx, lease)
	})
}

// checkLease comes after the statements that it vouches for. A lease that is lost never
// comes back within one transaction, so if it holds now, it held in their snapshots too.
func (tx transaction) checkLease(ctx context.Context, lease aggregator.Lease) error {
	versions, err := value[[]int64](ctx, tx, "versions", lease.Partitions)
	if err != nil {
		return err
	}
	if len(versions) < len(lease.Partitions) || slices.ContainsFunc(versions, func(v int64) bool { return !lease.Holds(v) }) {
		return aggregator.ErrFenced
	}
	return nil
}

// errNoChange ends a fenced change that has found nothing to do, and spares the workers a restart.
var errNoChange = errors.New("nothing to change")

// fenced runs a change that old claims could not survive: a replay, new rules, an erasure, a broken log.
// It keeps all workers out, then ends their leases and clears every generation.
func (s *Store) fenced(ctx context.Context, change func(transaction) error) error {
	return s.transact(ctx, func(tx transaction) error {
		if err := tx.exec(ctx, "lock_counter"); err != nil {
			return err
		}
		if err := change(tx); errors.Is(err, errNoChange) {
			return nil
		} else if err != nil {
			return err
		}
		return tx.exec(ctx, "fence")
	})
}
