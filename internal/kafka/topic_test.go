package kafka_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// topic is a new one of two partitions, with a producer.
type topic struct {
	*kafka.Topic
	t      *testing.T
	ctx    context.Context
	server connect.Kafka
	client *kgo.Client
}

func newTopic(t *testing.T) *topic {
	p := &topic{t: t, ctx: t.Context(), server: testenv.Kafka(t, 2)}
	options, err := p.server.Options()
	require.NoError(t, err)
	p.client = p.producer()
	p.Topic = kafka.NewTopic(p.client, options, p.server.Topic, 64<<20)
	return p
}

// newCluster is for a test that needs brokers of its own. Its topic is "views".
func newCluster(t *testing.T, brokers int, partitions int32) *kfake.Cluster {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(brokers), kfake.SeedTopics(partitions, "views"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func (p *topic) producer(options ...kgo.Opt) *kgo.Client {
	client, err := p.server.Open(p.ctx, append(options, kgo.DefaultProduceTopic(p.server.Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(p.t, err)
	p.t.Cleanup(client.Close)
	return client
}

func (p *topic) produce(client *kgo.Client, partition int32, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	require.NoError(p.t, client.ProduceSync(p.ctx, records...).FirstErr())
}

func (p *topic) add(partition int32, records int) {
	p.produce(p.client, partition, slices.Repeat([]string{"record"}, records)...)
}

func (p *topic) expire(partition int32, start int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(p.server.Topic, partition, start, -1)
	deleted, err := kadm.NewClient(p.client).DeleteRecords(p.ctx, offsets)
	require.NoError(p.t, err)
	require.NoError(p.t, deleted.Error())
}

func (p *topic) remove() {
	_, err := kadm.NewClient(p.client).DeleteTopic(p.ctx, p.server.Topic)
	require.NoError(p.t, err)
	require.Eventually(p.t, func() bool {
		_, err := p.Survey(p.ctx, nil)
		return errors.Is(err, kafka.ErrNoTopic)
	}, 10*time.Second, 20*time.Millisecond)
}

func (p *topic) remake() {
	p.remove()
	require.NoError(p.t, localstack.CreateTopic(p.ctx, p.server.Brokers[0], p.server.Topic, 2, nil))
}

func (p *topic) survey(checkpoints ...aggregator.Checkpoint) aggregator.Survey {
	survey, err := p.SurveyWhole(p.ctx, checkpoints)
	require.NoError(p.t, err)
	return survey
}

func TestASurveyShowsWhatCanBeRead(t *testing.T) {
	p := newTopic(t)
	p.add(0, 10)
	p.expire(0, 4)
	p.add(1, 1)
	open := p.producer(kgo.TransactionalID(p.server.Topic))
	require.NoError(t, open.BeginTransaction())
	p.produce(open, 1, "not", "committed")
	require.Equal(t, []aggregator.Extent{{Start: 4, End: 10, Written: 10}, {End: 1, Written: 3}}, p.survey().Partitions)
}

func TestASurveyFindsACheckpointBeyondTheLog(t *testing.T) {
	p := newTopic(t)
	p.add(0, 10)
	epoch := p.read(p.open(0, 0), 10)[9].Epoch
	for _, epoch := range []int32{-1, epoch} {
		require.False(t, p.survey(aggregator.Checkpoint{Epoch: epoch, Next: 10}).Partitions[0].Truncated)
		require.Equal(t, aggregator.Extent{End: 10, Written: 10, Truncated: true, Fork: 10}, p.survey(aggregator.Checkpoint{Epoch: epoch, Next: 11}).Partitions[0])
	}
}

func TestALeaderBehindACheckpointsEpochIsNotBelieved(t *testing.T) {
	p := newTopic(t)
	p.add(0, 10)
	survey, err := p.Survey(p.ctx, []aggregator.Checkpoint{{Epoch: 99, Next: 20}})
	require.NoError(t, err)
	require.True(t, survey.Partitions[0].Offline)
	require.False(t, survey.Partitions[0].Truncated)
}

func TestATopicMadeAnewHasAnotherIDAndIsNotReadAsTheOld(t *testing.T) {
	p := newTopic(t)
	old := p.survey()
	p.remake()
	p.produce(p.producer(), 0, "new")
	require.Equal(t, old.ClusterID, p.survey().ClusterID)
	require.NotEqual(t, old.TopicID, p.survey().TopicID)
	reader, err := p.Read(old.TopicID, []aggregator.Checkpoint{{Epoch: -1}})
	require.NoError(t, err)
	defer reader.Close()
	p.expectLogChanged(reader)
}

func TestOffsetsAtATime(t *testing.T) {
	p := newTopic(t)
	began := time.Now().Add(-time.Hour).Truncate(time.Second)
	for minute := range 5 {
		require.NoError(t, p.client.ProduceSync(p.ctx, &kgo.Record{Value: []byte("record"), Timestamp: began.Add(time.Duration(minute) * time.Minute)}).FirstErr())
	}
	for at, want := range map[time.Time]int64{{}: 0, began.Add(2 * time.Minute): 2, began.Add(121 * time.Second): 3, began.Add(time.Hour): 5} {
		offsets, err := p.OffsetsAt(p.ctx, p.survey(), at)
		require.NoError(t, err)
		require.Equal(t, []int64{want, 0}, offsets, at)
	}
}
