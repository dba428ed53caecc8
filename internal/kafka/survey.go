package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/viewcount/viewcount/aggregator"
)

// What ListOffsets is asked for.
const (
	latest, earliest       = -1, -2
	uncommitted, committed = 0, 1
)

// staleLeaderGrace outlasts a deposed leader that still answers.
// Taking its short log for a truncation would count records twice.
const staleLeaderGrace = 20 * time.Second

// Survey implements [aggregator.Log].
func (t *Topic) Survey(ctx context.Context, checkpoints []aggregator.Checkpoint) (aggregator.Survey, error) {
	described, err := t.describe(ctx)
	if err != nil {
		return aggregator.Survey{}, err
	}
	survey := aggregator.Survey{ClusterID: described.clusterID, TopicID: described.id, Partitions: make([]aggregator.Extent, len(described.partitions))}
	online := slices.DeleteFunc(slices.Clone(described.partitions), func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
	starts := t.listOffsets(ctx, &online, earliest, uncommitted)
	ends := t.listOffsets(ctx, &online, latest, committed)
	written := t.listOffsets(ctx, &online, latest, uncommitted)
	if len(online) == 0 {
		return aggregator.Survey{}, t.failure(errors.New("no partition's leader answers"))
	}
	for partition := range survey.Partitions {
		high, known := written[int32(partition)]
		survey.Partitions[partition] = aggregator.Extent{
			Offline: !known, Start: starts[int32(partition)], End: ends[int32(partition)], Written: high,
			Epoch: described.partitions[partition].LeaderEpoch,
		}
	}
	t.findForks(ctx, survey.Partitions, checkpoints)
	return survey, nil
}

// listOffsets takes out of partitions those that give no answer, so that one lost broker holds up only its own.
func (t *Topic) listOffsets(ctx context.Context, partitions *[]kmsg.MetadataResponseTopicPartition, timestamp int64, isolation int8) map[int32]int64 {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	topic := kmsg.ListOffsetsRequestTopic{Topic: t.name}
	for _, p := range *partitions {
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{
			Partition: p.Partition, CurrentLeaderEpoch: p.LeaderEpoch, Timestamp: timestamp, MaxNumOffsets: 1,
		})
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{topic}
	offsets := map[int32]int64{}
	for _, shard := range t.client.RequestSharded(ctx, request) {
		if response, ok := shard.Resp.(*kmsg.ListOffsetsResponse); ok && shard.Err == nil && len(response.Topics) > 0 {
			for _, p := range response.Topics[0].Partitions {
				if p.ErrorCode == 0 {
					offsets[p.Partition] = p.Offset
				}
			}
		}
	}
	*partitions = slices.DeleteFunc(*partitions, func(p kmsg.MetadataResponseTopicPartition) bool {
		_, answered := offsets[p.Partition]
		return !answered
	})
	return offsets
}

// findForks marks the partitions whose log has been cut below their checkpoint, even if it has grown again since.
func (t *Topic) findForks(ctx context.Context, extents []aggregator.Extent, checkpoints []aggregator.Checkpoint) {
	checkpoints = slices.DeleteFunc(slices.Clone(checkpoints), func(c aggregator.Checkpoint) bool {
		return int(c.Partition) >= len(extents) || extents[c.Partition].Offline
	})
	epochEnds := t.epochEnds(ctx, checkpoints)
	for _, c := range checkpoints {
		extent := &extents[c.Partition]
		end, answered := epochEnds[c.Partition]
		switch behind := t.behindFor(c.Partition, extent.Epoch >= 0 && extent.Epoch < c.Epoch); {
		case behind > staleLeaderGrace: // the broker was restored from an old copy
			extent.Truncated, extent.Fork = true, min(extent.Written, c.Next)
		case behind > 0 || c.Epoch >= 0 && !answered:
			extent.Offline = true
		case answered && end >= 0:
			extent.Truncated, extent.Fork = end < c.Next, end
		default:
			extent.Truncated, extent.Fork = extent.Written < c.Next, extent.Written
		}
	}
}

// epochEnds asks where the leader epoch of each checkpoint ends. The answer is -1 if the leader has forgotten.
func (t *Topic) epochEnds(ctx context.Context, checkpoints []aggregator.Checkpoint) map[int32]int64 {
	topic := kmsg.OffsetForLeaderEpochRequestTopic{Topic: t.name}
	for _, c := range checkpoints {
		if c.Epoch >= 0 {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: c.Partition, CurrentLeaderEpoch: -1, LeaderEpoch: c.Epoch})
		}
	}
	if len(topic.Partitions) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID, request.Topics = -1, []kmsg.OffsetForLeaderEpochRequestTopic{topic}
	ends := map[int32]int64{}
	for _, shard := range t.client.RequestSharded(ctx, request) {
		if response, ok := shard.Resp.(*kmsg.OffsetForLeaderEpochResponse); ok && shard.Err == nil && len(response.Topics) > 0 {
			for _, p := range response.Topics[0].Partitions {
				if p.ErrorCode == 0 {
					ends[p.Partition] = p.EndOffset
				}
			}
		}
	}
	return ends
}

// behindFor tells how long a partition's leader has been behind without a break, or 0 if it is not.
func (t *Topic) behindFor(partition int32, behind bool) time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !behind {
		delete(t.behindSince, partition)
		return 0
	}
	if t.behindSince[partition].IsZero() {
		t.behindSince[partition] = time.Now()
	}
	return max(time.Since(t.behindSince[partition]), 1)
}
