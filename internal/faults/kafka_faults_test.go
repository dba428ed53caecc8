//go:build full

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

// broker is a Kafka that a test may break.
type broker struct {
	localstack.Server
	dir string
}

func ownKafka(t *testing.T) *broker {
	// Small segments keep the recovery after a crash short.
	settings := map[string]string{"log.segment.bytes": "16777216", "log.cleaner.backoff.ms": "500"}
	return testenv.Own(t, func(ctx context.Context, config localstack.Config) (*broker, error) {
		server, err := localstack.StartKafka(ctx, config)
		return &broker{server, config.Dir}, err
	}, settings)
}

func (r *rig) createTopic() {
	require.NoError(r, localstack.CreateTopic(r.Context(), r.topic.Brokers[0], r.topic.Topic, partitions, nil))
}

func (r *rig) deleteTopic() {
	_, err := r.admin.DeleteTopic(r.Context(), r.topic.Topic)
	require.NoError(r, err)
	r.await("the topic to go", func() error {
		topics, err := r.admin.ListTopics(r.Context())
		return errors.Join(err, unless(!topics.Has(r.topic.Topic), "it is there"))
	})
}

func (r *rig) restartBroker() { r.bounceBroker(r.kafka.Stop) }

func (r *rig) crashBroker() { r.bounceBroker(r.kafka.Kill) }

func (r *rig) bounceBroker(end func()) {
	before := r.kafka.PID()
	end()
	require.NoError(r, r.kafka.Start(r.Context()))
	require.NotEqual(r, before, r.kafka.PID())
	r.logEnds()
}

// publishTransactions commits one and aborts two, so that each partition ends on a marker.
func (r *rig) publishTransactions() {
	client := r.producer(kgo.TransactionalID(r.schema))
	defer client.Close()
	for _, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		strays := r.strays()
		require.NoError(r, client.BeginTransaction())
		require.NoError(r, client.ProduceSync(r.patiently(), asRecords(strays)...).FirstErr())
		require.NoError(r, client.EndTransaction(r.patiently(), commit))
		if commit {
			r.traffic.expect(strays)
		}
	}
	r.catchUp()
	require.Zero(r, ask[int](r, "SELECT count(*) FROM counter.rejects WHERE reason LIKE '%compacted%'"), "aborted records are no loss")
}

func (r *rig) addPartition() {
	added := int32(len(r.logEnds()))
	responses, err := r.admin.CreatePartitions(r.Context(), 1, r.topic.Topic)
	require.NoError(r, errors.Join(err, responses.Error()))
	r.until("records of the new partition to be counted", func() bool { return r.checkpoints()[added] > 0 })
}

// quietly runs a fault that destroys records, once all that must count has been counted.
func (r *rig) quietly(destroy func()) {
	r.traffic.stop()
	r.catchUp()
	destroy()
	r.traffic.start()
}

func (r *rig) publish(records []*kgo.Record) {
	client := r.producer()
	defer client.Close()
	require.NoError(r, client.ProduceSync(r.patiently(), records...).FirstErr())
}

func (r *rig) lostRecords() int64 {
	return ask[int64](r, "SELECT coalesce(sum(last_offset - first_offset + 1), 0) FROM counter.rejects WHERE reason LIKE 'lost: Kafka dropped%'")
}

// expireUnread moves the log's start past the checkpoints, as retention does while the workers are away.
func (r *rig) expireUnread() {
	said, before, doomed := r.expectLog("level=ERROR msg=\"Kafka dropped records"), r.lostRecords(), r.strays()
	r.quietly(func() {
		r.stop(r.workers...)
		r.publish(asRecords(doomed))
		deleted, err := r.admin.DeleteRecords(r.Context(), r.forTopic(r.logEnds()))
		require.NoError(r, errors.Join(err, deleted.Error()))
	})
	r.start(r.workers...)
	said()
	r.await("the gap to stand in rejects", func() error {
		lost := r.lostRecords() - before
		return unless(lost == int64(doomed.Events), "it has %d records of %d", lost, doomed.Events)
	})
}

func (r *rig) forTopic(offsets offsets) (all kadm.Offsets) {
	for partition, offset := range offsets {
		all.AddOffset(r.topic.Topic, partition, offset, -1)
	}
	return all
}

// compactUnread has Kafka take out the very records that the checkpoints point at.
func (r *rig) compactUnread() {
	doomed, tombstones := asRecords(r.strays()), asRecords(r.strays())
	for _, tombstone := range tombstones {
		tombstone.Value = nil
	}
	r.quietly(func() {
		r.stop(r.workers...)
		var settings []kadm.AlterConfig
		for name, value := range map[string]string{"cleanup.policy": "compact", "segment.ms": "500", "min.cleanable.dirty.ratio": "0"} {
			settings = append(settings, kadm.AlterConfig{Name: name, Value: &value})
		}
		altered, err := r.admin.AlterTopicConfigs(r.Context(), settings, r.topic.Topic)
		require.NoError(r, err)
		require.NoError(r, altered[0].Err)
		r.publish(slices.Concat(doomed, tombstones))
		r.traffic.keyed = true
	})
	last := offsets{}
	for _, record := range doomed {
		last[record.Partition] = record.Offset
	}
	for partition, offset := range last {
		r.until("compaction", func() bool { return r.firstOffsetFrom(partition, r.checkpoints()[partition]) > offset })
	}
	r.start(r.workers...)
	r.catchUp()
	for _, record := range doomed {
		require.True(r, ask[bool](r, `SELECT count(*) = 1 FROM counter.rejects
			WHERE reason LIKE '%compacted%' AND partition = $1 AND $2 BETWEEN first_offset AND last_offset`, record.Partition, record.Offset))
	}
}

func (r *rig) firstOffsetFrom(partition int32, offset int64) int64 {
	client, err := r.topic.Open(r.Context(), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.topic.Topic: {partition: kgo.NewOffset().At(offset)}}))
	require.NoError(r, err)
	defer client.Close()
	fetches := client.PollRecords(r.patiently(), 1)
	require.NoError(r, fetches.Err())
	return fetches.Records()[0].Offset
}

func (r *rig) remakeTopic() {
	said := r.expectLog("level=ERROR msg=\"the topic was deleted and made again")
	r.quietly(func() {
		r.deleteTopic()
		r.createTopic()
	})
	said()
}

// truncateLog cuts the end off one partition's file, as a loss of power does. Its offsets then name other records.
func (r *rig) truncateLog() {
	said, partition := r.expectLog("level=ERROR msg=\"Kafka's log was truncated"), r.random.Int32N(partitions)
	began := r.logEnds()[partition]
	r.until("plain records to cut", func() bool { return r.logEnds()[partition] > began+200 })
	r.quietly(func() {
		before := r.logEnds()[partition]
		r.bounceBroker(func() {
			r.kafka.Kill()
			segments, _ := filepath.Glob(filepath.Join(r.kafka.dir, "data", fmt.Sprintf("%s-%d", r.topic.Topic, partition), "*.log"))
			require.NotEmpty(r, segments)
			last, err := os.Stat(slices.Max(segments))
			require.NoError(r, err)
			require.NoError(r, os.Truncate(slices.Max(segments), max(last.Size()-2000, last.Size()/2)))
		})
		require.Less(r, r.logEnds()[partition], before)
	})
	said()
}

func (r *rig) rewindGroup() {
	r.setGroupOffsets(func() offsets {
		zeros := r.logEnds()
		for partition := range zeros {
			zeros[partition] = 0
		}
		return zeros
	})
}

// fastForwardGroup sets the group's offsets past records that nobody has read.
func (r *rig) fastForwardGroup() {
	r.setGroupOffsets(func() offsets {
		r.until("unread records", func() bool { return r.checkpoints().reach(r.logEnds()) != nil })
		return r.logEnds()
	})
}

func (r *rig) setGroupOffsets(choose func() offsets) {
	r.withEmptyGroup(func() error {
		chosen := choose()
		if err := r.admin.CommitAllOffsets(r.Context(), r.schema, r.forTopic(chosen)); err != nil {
			return err
		}
		require.Equal(r, chosen, r.committed())
		return nil
	})
}

func (r *rig) deleteGroup() {
	r.withEmptyGroup(func() error {
		_, err := r.admin.DeleteGroup(r.Context(), r.schema)
		return err
	})
}

// withEmptyGroup stops the workers for a change that Kafka refuses while a group has members.
func (r *rig) withEmptyGroup(change func() error) {
	r.victim()
	r.stop(r.workers...)
	r.await("Kafka to change the group", change)
	r.start(r.workers...)
}
