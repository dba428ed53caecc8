package sink

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/rules"
)

// Counter is what a schema counts, and how.
type Counter struct {
	Topic, Group string
	ClusterID    string
	TopicIDs     []string
	Key          []byte
	Rules        rules.Rules
	EarlierRules []rules.Rules
	ClosedBefore int64
	// KeptBefore is where a recount may start. It is later than ClosedBefore if new rules give a kept event a later time.
	KeptBefore int64
	Revision   int64
}

// TopicID is the topic's present ID, or "" if no worker has seen the topic yet.
func (c Counter) TopicID() string {
	if len(c.TopicIDs) == 0 {
		return ""
	}
	return c.TopicIDs[len(c.TopicIDs)-1]
}

// CheckTopic fails if a topic was named that is not the counter's.
func (c Counter) CheckTopic(schema, topic string) error {
	if topic != "" && topic != c.Topic {
		return fmt.Errorf("schema %q counts topic %q, not %q: correct --topic, or give another --schema for a second counter", schema, c.Topic, topic)
	}
	return nil
}

// Counter reads the counter, or fails with a NoCounterError.
func (s *Store) Counter(ctx context.Context) (Counter, error) {
	return inTransaction(ctx, s, func(tx transaction) (Counter, error) { return tx.counter(ctx) })
}

func (tx transaction) counter(ctx context.Context) (Counter, error) {
	counters, err := all[Counter](ctx, tx, "counter")
	if err != nil {
		return Counter{}, err
	}
	if len(counters) == 0 {
		return Counter{}, NoCounterError{tx.store.Schema}
	}
	return counters[0], nil
}

// Create makes a counter that starts at the given offsets, unless another process has been first.
// With a survey of no partitions, the counter will take the topic from its beginning once it exists.
// Until then another topic may take its place, so that a misspelt name can be corrected.
func (s *Store) Create(ctx context.Context, counter Counter, survey aggregator.Survey, starts []int64) error {
	var key dedup.Key
	rand.Read(key[:])
	return s.transact(ctx, func(tx transaction) error {
		created, err := tx.change(ctx, "create_counter", counter.Topic, counter.Group, key[:], counter.Rules)
		if err != nil || created == 0 || len(survey.Partitions) == 0 {
			return err
		}
		for partition, extent := range survey.Partitions {
			if starts[partition] > extent.Start {
				if err := tx.exec(ctx, "note_unsettled", partition, extent.Start, starts[partition], "skipped", ""); err != nil {
					return err
				}
			}
		}
		return tx.addPartitions(ctx, survey, starts)
	})
}

func (tx transaction) addPartitions(ctx context.Context, survey aggregator.Survey, starts []int64) error {
	if err := tx.exec(ctx, "note_topic", survey.ClusterID, survey.TopicID); err != nil {
		return err
	}
	epochs := make([]int32, len(starts))
	for partition, start := range starts {
		epochs[partition] = survey.CheckpointAt(int32(partition), start).Epoch
	}
	return tx.exec(ctx, "add_checkpoints", starts, epochs, column(survey.Partitions, func(e aggregator.Extent) int64 { return e.End }))
}

// Checkpoints reads the checkpoints of all partitions.
func (s *Store) Checkpoints(ctx context.Context) ([]aggregator.Checkpoint, error) {
	return inTransaction(ctx, s, func(tx transaction) ([]aggregator.Checkpoint, error) { return tx.checkpoints(ctx) })
}

func (tx transaction) checkpoints(ctx context.Context) ([]aggregator.Checkpoint, error) {
	return all[aggregator.Checkpoint](ctx, tx, "checkpoints")
}
