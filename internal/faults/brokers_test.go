//go:build full

package faults

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/internal/localstack"
)

// cluster is three brokers. The first is the controller and stays up; the topic moves to the other two.
type cluster struct {
	*rig
	brokers []localstack.Server
}

func TestLeadersMoveBetweenBrokers(t *testing.T) {
	t.Parallel()
	config := localstack.Config{Dir: t.TempDir(), Settings: map[string]string{"offsets.topic.replication.factor": "3"}}
	brokers, err := localstack.StartKafkaCluster(t.Context(), config, 2)
	require.NoError(t, err)
	for _, broker := range brokers {
		t.Cleanup(broker.Kill)
	}
	c := cluster{running(t, 2, setup{kafka: &broker{Server: brokers[0]}}), brokers}
	c.survive(c.reassign, c.failOver, c.electStaleReplica)
}

func (c cluster) broker(id int32) localstack.Server { return c.brokers[id-1] }

func (c cluster) survey(checkpoints ...aggregator.Checkpoint) (survey aggregator.Survey) {
	client, err := c.topic.Open(c.Context())
	require.NoError(c, err)
	defer client.Close()
	c.await("a survey", func() error {
		survey, err = kafka.NewTopic(client, nil, c.topic.Topic, 0).SurveyWhole(c.Context(), checkpoints)
		return err
	})
	return survey
}

// awaitPartitions waits until every partition has a leader, and exactly these replicas are in sync.
func (c cluster) awaitPartitions(inSync ...int32) {
	c.await("the replicas", func() error {
		topics, err := c.admin.ListTopics(c.Context(), c.topic.Topic)
		err = errors.Join(err, topics.Error())
		topics.EachPartition(func(p kadm.PartitionDetail) {
			right := slices.Equal(slices.Sorted(slices.Values(p.ISR)), inSync) && slices.Contains(inSync, p.Leader)
			err = errors.Join(err, unless(right, "partition %d has %v in sync, led by %d", p.Partition, p.ISR, p.Leader))
		})
		return err
	})
}

func (c cluster) reassign() {
	var request kadm.AlterPartitionAssignmentsReq
	for partition := range int32(partitions) {
		request.Assign(c.topic.Topic, partition, []int32{2 + partition%2, 3 - partition%2})
	}
	responses, err := c.admin.AlterPartitionAssignments(c.Context(), request)
	require.NoError(c, errors.Join(err, responses.Error()))
	c.awaitPartitions(2, 3)
}

// failOver kills each broker in turn, so that the second leads every partition when it dies.
func (c cluster) failOver() {
	for _, id := range []int32{2, 3} {
		c.broker(id).Kill()
		c.awaitPartitions(5 - id)
		c.countOn()
		require.NoError(c, c.broker(id).Start(c.Context()))
		c.awaitPartitions(2, 3)
	}
	require.Zero(c, c.log.count("Kafka's log was truncated"), "a clean failover loses nothing")
}

// electStaleReplica has other records take the offsets of some that were counted, while the workers are away.
func (c cluster) electStaleReplica() {
	said := c.expectLog("level=ERROR msg=\"Kafka's log was truncated")
	c.broker(3).Stop()
	c.awaitPartitions(2)
	c.countOn()
	var counted offsets
	var latest []aggregator.Checkpoint // as --start-from latest would set them
	c.quietly(func() {
		c.stop(c.workers...)
		counted = c.checkpoints()
		survey := c.survey()
		for partition, extent := range survey.Partitions {
			latest = append(latest, survey.CheckpointAt(int32(partition), extent.End))
		}
		c.broker(2).Kill()
		require.NoError(c, c.broker(3).Start(c.Context()))
		c.until("the stale replica to lead", func() bool {
			var all kadm.TopicsSet
			all.Add(c.topic.Topic, slices.Collect(maps.Keys(counted))...)
			_, _ = c.admin.ElectLeaders(c.Context(), kadm.ElectLiveReplica, all) // refused until the dead leader is fenced
			topics, err := c.admin.ListTopics(c.Context(), c.topic.Topic)
			return err == nil && topics[c.topic.Topic].Partitions[0].Leader == 3
		})
		c.awaitPartitions(3)
		require.Error(c, c.logEnds().reach(counted), "the new leader has all records")
	})
	c.await("the log to grow past the checkpoints", func() error { return c.logEnds().reach(counted) })
	require.True(c, slices.ContainsFunc(c.survey(latest...).Partitions, func(e aggregator.Extent) bool { return e.Truncated }))
	c.start(c.workers...)
	said()
	c.await("the checkpoints", func() error { return c.checkpoints().reach(counted) })
}
