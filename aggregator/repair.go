package aggregator

import (
	"context"
	"fmt"
	"slices"

	"github.com/viewcount/viewcount/dedup"
)

// reconcile lets a session start only if its checkpoints fit the log.
// Otherwise it mends them for the next session.
func (w *Worker) reconcile(ctx context.Context, lease Lease, state State, survey Survey, pending map[int32][]Range) error {
	if err := checkIdentity(state, survey); err != nil {
		return err
	}
	repair := compare(state, survey, pending)
	upToDate := !repair.Fences() && state.ClusterID != "" && state.Partitions >= len(survey.Partitions)
	switch {
	case w.Recount && repair.Fences():
		return ErrRecountLost
	case upToDate && len(state.Checkpoints) < len(lease.Partitions):
		return fmt.Errorf("%w: the group has assigned a partition that the topic lacks", ErrLogChanged)
	case upToDate || w.Recount:
		return nil
	}
	if err := w.Store.Repair(ctx, lease, repair); err != nil {
		return err
	}
	w.Observer.Repaired(repair)
	return ErrFenced
}

// CheckLog fails unless the stored offsets still name the records that they named when they were stored.
func (s State) CheckLog(survey Survey) error {
	if err := checkIdentity(s, survey); err != nil {
		return err
	}
	if s.readsAnotherTopic(survey) || survey.truncated() {
		return ErrLogChanged
	}
	return nil
}

// checkIdentity refuses a log that would be counted twice if it were taken for a new one.
func checkIdentity(state State, survey Survey) error {
	switch {
	case len(survey.Partitions) > dedup.MaxPartitions:
		return fmt.Errorf("the topic has %d partitions, and the limit is %d", len(survey.Partitions), dedup.MaxPartitions)
	case state.ClusterID != "" && state.ClusterID != survey.ClusterID:
		return fmt.Errorf("this counter reads Kafka cluster %s, and --brokers leads to %s: correct --brokers, "+
			"or if the topic has moved for good, set cluster_id to NULL in the table counter", state.ClusterID, survey.ClusterID)
	case slices.Contains(state.TopicIDs[:max(0, len(state.TopicIDs)-1)], survey.TopicID):
		return fmt.Errorf("a broker reports topic ID %s, which this counter has left behind", survey.TopicID)
	}
	return nil
}

func compare(state State, survey Survey, pending map[int32][]Range) Repair {
	repair := Repair{Revision: state.Revision, Survey: survey}
	if state.readsAnotherTopic(survey) {
		repair.NewTopic = true
		return repair
	}
	for _, checkpoint := range state.Checkpoints {
		partition := checkpoint.Partition
		if int(partition) >= len(survey.Partitions) || survey.Partitions[partition].Offline {
			continue
		}
		switch extent, ranges := survey.Partitions[partition], pending[partition]; {
		case extent.Truncated:
			repair.Truncated = append(repair.Truncated, Move{partition, checkpoint.Next, extent.Fork})
		case extent.Start > checkpoint.Next:
			repair.Expired = append(repair.Expired, Move{partition, checkpoint.Next, extent.Start})
		case len(ranges) > 0 && extent.Start > ranges[0].First:
			repair.Withdrawn = append(repair.Withdrawn, partition)
		}
	}
	return repair
}

// Fences tells whether the log has lost records, which may have left claims that nothing explains.
// Then every version is replaced and every generation cleared. Added partitions need neither.
func (r Repair) Fences() bool {
	return r.NewTopic || len(r.Expired)+len(r.Truncated)+len(r.Withdrawn) > 0
}

// AppliesTo tells whether the counter is still as it was when it was compared with the log.
func (r Repair) AppliesTo(state State) bool {
	return r.Revision == state.Revision && r.NewTopic == state.readsAnotherTopic(r.Survey)
}

// Partitions lists those whose checkpoints or pending ranges change.
func (r Repair) Partitions() []int32 {
	partitions := slices.Clone(r.Withdrawn)
	for _, move := range slices.Concat(r.Expired, r.Truncated) {
		partitions = append(partitions, move.Partition)
	}
	return partitions
}

func (s State) readsAnotherTopic(survey Survey) bool {
	return len(s.TopicIDs) > 0 && s.TopicIDs[len(s.TopicIDs)-1] != survey.TopicID
}
