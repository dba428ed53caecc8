package recount

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/connect"
)

// Publish sends the workload to the topic, compressed with lz4, and returns once
// Kafka has all of it. It waits out a broker's restart and sends nothing twice.
func (w Workload) Publish(ctx context.Context, topic connect.Kafka) error {
	options := []kgo.Opt{
		kgo.DefaultProduceTopic(topic.Topic),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.MaxBufferedRecords(200_000),
		kgo.UnknownTopicRetries(-1),
		kgo.ProducerLinger(5 * time.Millisecond),
	}
	if !w.Keyed {
		options = append(options, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	}
	client, err := topic.Open(ctx, options...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	settle := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	began, sent := time.Now(), 0
	for record := range w.Records() {
		if ctx.Err() != nil {
			break
		}
		if w.Rate > 0 {
			time.Sleep(time.Until(began.Add(time.Duration(sent) * time.Second / time.Duration(w.Rate))))
		}
		message := &kgo.Record{Value: bytes.Clone(record.Value)}
		if w.Keyed {
			message.Key = []byte(record.Item)
		}
		client.Produce(ctx, message, settle)
		sent++
	}
	_ = client.Flush(ctx) // fails only when the context has ended
	if err := context.Cause(ctx); err != nil {
		return fmt.Errorf("publishing to %s: %w", topic.Topic, err)
	}
	return nil
}
