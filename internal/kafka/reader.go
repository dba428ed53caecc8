package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/aggregator"
)

// chunkSize keeps a chunk in the processor's cache.
const chunkSize = 512

// reader has a client of its own, outside the group, so that closing it forgets all that was prefetched.
type reader struct {
	topic   *Topic
	topicID string
	client  *kgo.Client
	records []aggregator.Record
	sought  map[int32]int64 // where each partition began, or last sought
}

// Read implements [aggregator.Log].
func (t *Topic) Read(topicID string, from []aggregator.Checkpoint) (aggregator.Reader, error) {
	offsets, sought := map[int32]kgo.Offset{}, map[int32]int64{}
	for _, checkpoint := range from {
		offsets[checkpoint.Partition] = kgo.NoResetOffset().At(checkpoint.Next).WithEpoch(checkpoint.Epoch)
		sought[checkpoint.Partition] = checkpoint.Next
	}
	fetchBytes := t.fetchBytes(len(from))
	client, err := t.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.name: offsets}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // or the checkpoint would stop short of a last marker
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxPartitionBytes(fetchBytes),
		kgo.FetchMaxWait(500*time.Millisecond), // how long a resumed partition may wait for the next fetch
		kgo.MaxDecompressBatchBytes(aggregator.MaxBatchBytes),
		kgo.WithPools(&pools{}),
	)
	if err != nil {
		return nil, err
	}
	return &reader{topic: t, topicID: topicID, client: client, sought: sought}, nil
}

func (r *reader) Poll(ctx context.Context, wait time.Duration, each func(aggregator.Chunk) error) error {
	var waiting context.Context // with none, the client returns what it has
	if wait > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	for _, fetch := range r.client.PollFetches(waiting) { //nolint:contextcheck // see above
		for _, topic := range fetch.Topics {
			if topic.Topic == "" { // the wait has ended
				continue
			}
			if topic.TopicID != [16]byte{} && topicID(topic.TopicID) != r.topicID {
				return fmt.Errorf("%w: it was deleted and made again", aggregator.ErrLogChanged)
			}
			for i := range topic.Partitions {
				if err := r.deliver(&topic.Partitions[i], each); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

func (r *reader) deliver(p *kgo.FetchPartition, each func(aggregator.Chunk) error) error {
	if oversized, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err); ok {
		return r.passOversized(p, oversized, each)
	}
	if p.Err != nil {
		return r.explain(p)
	}
	for records := range slices.Chunk(p.Records, chunkSize) {
		r.records = r.records[:0]
		for _, record := range records {
			r.records = append(r.records, aggregator.Record{
				Offset: record.Offset, Stamped: record.Timestamp, Value: record.Value, Epoch: record.LeaderEpoch, Marker: record.Attrs.IsControl(),
			})
		}
		if err := each(aggregator.Chunk{Partition: p.Partition, Start: p.LogStartOffset, End: p.LastStableOffset, Records: r.records}); err != nil {
			return err
		}
		for _, record := range records {
			record.Recycle()
		}
	}
	return nil
}

func (r *reader) passOversized(p *kgo.FetchPartition, batch *kgo.ErrDecompressTooLarge, each func(aggregator.Chunk) error) error {
	for offset := max(batch.Offset, r.sought[p.Partition]); offset < batch.NextOffset; {
		for r.records = r.records[:0]; offset < batch.NextOffset && len(r.records) < chunkSize; offset++ {
			r.records = append(r.records, aggregator.Record{Offset: offset, Epoch: batch.Epoch, Oversized: true})
		}
		if err := each(aggregator.Chunk{Partition: p.Partition, Start: p.LogStartOffset, End: p.LastStableOffset, Records: r.records}); err != nil {
			return err
		}
	}
	r.Seek(p.Partition, batch.NextOffset)
	return nil
}

func (r *reader) explain(p *kgo.FetchPartition) error {
	err := fmt.Errorf("partition %d: %w", p.Partition, p.Err)
	if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost || errors.Is(err, kerr.OffsetOutOfRange) || errors.Is(err, kerr.UnknownTopicID) {
		return fmt.Errorf("%w: %w", aggregator.ErrLogChanged, err)
	}
	return r.topic.failure(err)
}

func (r *reader) Seek(partition int32, offset int64) {
	r.sought[partition] = offset
	r.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{r.topic.name: {partition: {Epoch: -1, Offset: offset}}})
}

func (r *reader) Pause(partition int32, paused bool) {
	if which := (map[string][]int32{r.topic.name: {partition}}); paused {
		r.client.PauseFetchPartitions(which)
	} else {
		r.client.ResumeFetchPartitions(which)
	}
}

// Close does not wait: the client says goodbye to its brokers, which may be down.
func (r *reader) Close() { go r.client.Close() }
