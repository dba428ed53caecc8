package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/aggregator"
)

// SurveyWhole is a Survey that waits a little for every partition to answer, and fails if one does not.
func (t *Topic) SurveyWhole(ctx context.Context, checkpoints []aggregator.Checkpoint) (aggregator.Survey, error) {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		survey, err := t.Survey(ctx, checkpoints)
		if offline := slices.IndexFunc(survey.Partitions, func(e aggregator.Extent) bool { return e.Offline }); offline >= 0 {
			err = t.failure(fmt.Errorf("partition %d is offline", offline))
		}
		if err == nil || errors.Is(err, ErrNoTopic) || ctx.Err() != nil || time.Since(began) > 10*time.Second {
			return survey, err
		}
	}
}

// OffsetsAt returns each partition's first offset whose Kafka timestamp is not before a time, or else its end in the survey.
func (t *Topic) OffsetsAt(ctx context.Context, survey aggregator.Survey, at time.Time) ([]int64, error) {
	described, err := t.describe(ctx)
	if err != nil {
		return nil, err
	}
	found := t.listOffsets(ctx, &described.partitions, max(at.UnixMilli(), 0), uncommitted)
	offsets := make([]int64, len(survey.Partitions))
	for partition, extent := range survey.Partitions {
		offset, answered := found[int32(partition)]
		if !answered {
			return nil, t.failure(fmt.Errorf("partition %d is offline", partition))
		}
		if offset < 0 || offset > extent.Written {
			offset = extent.End
		}
		offsets[partition] = offset
	}
	return offsets, nil
}

// Compacted tells whether Kafka may take records out of the middle of the log.
func (t *Topic) Compacted(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	configs, err := kadm.NewClient(t.client).DescribeTopicConfigs(ctx, t.name)
	if err == nil {
		err = configs[0].Err
	}
	if err != nil {
		return false, t.failure(fmt.Errorf("reading its cleanup.policy: %w", err))
	}
	return slices.ContainsFunc(configs[0].Configs, func(c kadm.Config) bool {
		return c.Key == "cleanup.policy" && strings.Contains(c.MaybeValue(), "compact")
	}), nil
}

// Value fetches one record's value. It is not found if the log no longer has that offset.
func (t *Topic) Value(ctx context.Context, topicID string, partition int32, offset int64) (value []byte, found bool, err error) {
	reader, err := t.Read(topicID, []aggregator.Checkpoint{{Partition: partition, Epoch: -1, Next: offset}})
	if err != nil {
		return nil, false, err
	}
	defer reader.Close()
	err = reader.Poll(ctx, requestTimeout, func(chunk aggregator.Chunk) error {
		if first := chunk.Records[0]; first.Offset == offset && !first.Oversized {
			value, found = slices.Clone(first.Value), true
		}
		return nil
	})
	if errors.Is(err, aggregator.ErrLogChanged) {
		return nil, false, nil
	}
	return value, found, err
}
