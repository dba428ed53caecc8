package recount

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/connect"
)

// AddTopic counts the committed records that the topic holds now. It knows the
// fields kind, item, viewer and time, as strings, with times in RFC 3339.
func (c *Counts) AddTopic(ctx context.Context, topic connect.Kafka) error {
	client, err := topic.Open(ctx, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()
	ends, err := logEnds(ctx, client, topic.Topic)
	if err != nil {
		return err
	}
	starts, err := kadm.NewClient(client).ListStartOffsets(ctx, topic.Topic)
	if err = errors.Join(err, starts.Error()); err != nil {
		return err
	}
	from := map[int32]kgo.Offset{}
	for partition, start := range starts[topic.Topic] {
		if start.Offset < ends[partition] {
			from[partition] = kgo.NewOffset().At(start.Offset)
		} else {
			delete(ends, partition)
		}
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic.Topic: from})
	return c.read(ctx, client, ends)
}

func (c *Counts) read(ctx context.Context, client *kgo.Client, ends map[int32]int64) error {
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading the topic: %w", err)
		}
		for record := range fetches.RecordsAll() {
			end := ends[record.Partition]
			if record.Offset < end && record.Value != nil && !record.Attrs.IsControl() {
				c.addRecord(record)
			}
			if record.Offset+1 >= end {
				delete(ends, record.Partition)
			}
		}
	}
	return nil
}

func (c *Counts) addRecord(record *kgo.Record) {
	fields := struct {
		Kind     string    `json:"kind"`
		Item     string    `json:"item"`
		Misnamed string    `json:"article"`
		Viewer   string    `json:"viewer"`
		Time     time.Time `json:"time"`
	}{Time: record.Timestamp}
	err := json.Unmarshal(record.Value, &fields)
	if c.rules.Misnamed {
		fields.Item = cmp.Or(fields.Item, fields.Misnamed)
	}
	if err != nil || fields.Item == "" {
		c.Rejects++
		return
	}
	c.Add(Event{cmp.Or(fields.Kind, "page"), fields.Item, fields.Viewer, fields.Time})
}

// logEnds is each partition's end, short of any open transaction.
func logEnds(ctx context.Context, client *kgo.Client, topic string) (map[int32]int64, error) {
	listed, err := kadm.NewClient(client).ListCommittedOffsets(ctx, topic)
	if err = errors.Join(err, listed.Error()); err != nil {
		return nil, fmt.Errorf("finding the end of %s: %w", topic, err)
	}
	ends := map[int32]int64{}
	for partition, end := range listed[topic] {
		ends[partition] = end.Offset
	}
	return ends, nil
}
