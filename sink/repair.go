package sink

import (
	"context"

	"github.com/viewcount/viewcount/aggregator"
)

// Reasons for records that were never read.
const (
	ReasonExpired      = "lost: Kafka dropped these records before they were counted"
	ReasonCompacted    = "lost: Kafka compacted records in this range before they were counted, unless they were aborted"
	ReasonTopicDeleted = "lost: the topic was deleted before these records were counted"
)

// Repair implements [aggregator.Store].
func (s *Store) Repair(ctx context.Context, lease aggregator.Lease, repair aggregator.Repair) error {
	run := s.transact
	if repair.Fences() {
		run = s.fenced
	}
	return run(ctx, func(tx transaction) error {
		if err := tx.exec(ctx, "lock_counter"); err != nil {
			return err
		}
		counter, err := tx.counter(ctx)
		if err != nil {
			return err
		}
		if !repair.AppliesTo(counter.State()) {
			return aggregator.ErrFenced
		}
		if err := tx.mend(ctx, lease, repair); err != nil {
			return err
		}
		return tx.addPartitions(ctx, repair.Survey, make([]int64, len(repair.Survey.Partitions)))
	})
}

func (tx transaction) mend(ctx context.Context, lease aggregator.Lease, repair aggregator.Repair) error {
	if repair.NewTopic {
		return tx.leaveTopic(ctx, len(repair.Survey.Partitions))
	}
	if lease.Partitions = repair.Partitions(); len(lease.Partitions) == 0 {
		return nil
	}
	if err := tx.checkLease(ctx, lease); err != nil {
		return err
	}
	for _, move := range repair.Truncated {
		if err := tx.rewind(ctx, repair.Survey.CheckpointAt(move.Partition, move.To)); err != nil {
			return err
		}
	}
	for _, move := range repair.Expired {
		if err := tx.exec(ctx, "note_unsettled", move.Partition, move.From, move.To, "lost", ReasonExpired); err != nil {
			return err
		}
		if err := tx.moveCheckpoint(ctx, repair.Survey.CheckpointAt(move.Partition, move.To)); err != nil {
			return err
		}
	}
	for _, partition := range lease.Partitions {
		if err := tx.execEach(ctx, []string{"split_unsettled", "withdraw_pending"}, partition, repair.Survey.Partitions[partition].Start); err != nil {
			return err
		}
	}
	return nil
}

func (tx transaction) leaveTopic(ctx context.Context, partitions int) error {
	if err := tx.exec(ctx, "note_unread_tails", ReasonTopicDeleted); err != nil {
		return err
	}
	checkpoints, err := tx.checkpoints(ctx)
	if err != nil {
		return err
	}
	for _, checkpoint := range checkpoints {
		if err := tx.rewind(ctx, aggregator.Checkpoint{Partition: checkpoint.Partition, Epoch: -1}); err != nil {
			return err
		}
	}
	return tx.exec(ctx, "fold_partitions", partitions)
}

// rewind takes a checkpoint back to where other records will follow. What was counted stays counted.
func (tx transaction) rewind(ctx context.Context, to aggregator.Checkpoint) error {
	if err := tx.execEach(ctx, []string{"split_unsettled", "forget_offsets"}, to.Partition, to.Next); err != nil {
		return err
	}
	return tx.moveCheckpoint(ctx, to)
}

func (tx transaction) moveCheckpoint(ctx context.Context, to aggregator.Checkpoint) error {
	return tx.exec(ctx, "move_checkpoint", to.Partition, to.Next, to.Epoch)
}
