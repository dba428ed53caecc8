//go:build full

package faults

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// survive injects each fault in turn, lets the workers count on, and ends with the comparison.
func (r *rig) survive(faults ...func()) {
	r.Helper()
	for _, fault := range faults {
		r.awaitStarted(r.workers...)
		fault()
		r.countOn()
	}
	r.requireExact()
}

func TestWorkersKilled(t *testing.T) {
	t.Parallel()
	r := running(t, 3, setup{tapped: true})
	r.survive(r.killWorker, r.killBeforeCommit, r.killAfterCommit, r.restartWorker, r.killBeforeCommit)
}

func TestWorkersFrozen(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{tapped: true})
	r.survive(r.freezeWorker, r.awaitShares, r.freezeBeforeCommit, r.awaitShares, r.freezeInStatement, r.awaitShares)
}

func TestScalingWithTheCooperativeProtocol(t *testing.T) {
	t.Parallel()
	r := running(t, 1, setup{})
	described, err := r.admin.DescribeGroups(t.Context(), r.schema)
	require.NoError(t, err)
	require.Equal(t, "cooperative-sticky", described[r.schema].Protocol)
	r.survive(r.scaleOutAndIn)
}

func TestScalingAndFaultsWithKIP848(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{tapped: true, flags: []string{"--group-protocol=consumer"}})
	// With this protocol the session time-out is the broker's to say.
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: r.schema,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "consumer.session.timeout.ms", Value: new("3000")}},
	}}
	client := r.producer()
	defer client.Close()
	response, err := request.RequestWith(t.Context(), client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(response.Resources[0].ErrorCode))

	r.traffic.start()
	r.scaleTo(2)
	described, err := r.admin.DescribeConsumerGroups(t.Context(), r.schema)
	require.NoError(t, err)
	require.NotEmpty(t, described[r.schema].Members, "members of the new protocol")
	r.survive(r.killBeforeCommit, r.awaitShares, r.freezeBeforeCommit, r.scaleOutAndIn, r.addPartition)
}

func TestStaticMembersRestartWithoutARebalance(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{flags: []string{"--session-timeout=5m"}})
	r.traffic.start()
	steady, restarted := r.addWorker("--group-instance-id=worker 1"), r.addWorker("--group-instance-id=worker 2")
	r.until("the group to settle", func() bool {
		return r.metric(steady, "viewcount_partitions") == partitions/2 && r.metric(restarted, "viewcount_partitions") == partitions/2
	})
	before := r.metric(steady, "viewcount_rebalances_total")
	for _, end := range []func(*worker){r.crash, func(w *worker) { r.stop(w) }} {
		r.awaitCounting()
		end(restarted)
		r.start(restarted)
		r.catchUp()
	}
	assert.Equal(t, before, r.metric(steady, "viewcount_rebalances_total"))
	r.requireExact()
}

func TestKillsAndFlushesInABacklog(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{
		redis: ownRedis(t), workload: mixedEvents(*events, *events/4), flags: []string{"--memory=64MiB"},
	})
	r.traffic.start()
	r.scaleTo(3)
	for round := range 3 {
		r.traffic.owed.Store(int64(*events * (round + 1) / 4))
		r.awaitCounting()
		r.killWorker()
		r.flushRedis()
		r.traffic.awaitOwed()
	}
	r.traffic.rushTo(*events)
	r.requireExact()
}

func TestWorkersStartAtOnceAndKeepTheirLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{tapped: true, flags: []string{"--session-timeout=30s"}})
	r.traffic.start()
	r.scaleTo(6)
	r.traffic.owed.Store(50_000)
	for range 30 {
		for _, w := range r.workers {
			go w.get("/readyz")
		}
		committed := r.committed()
		require.NoError(t, r.checkpoints().reach(committed), "the group's offsets lead the checkpoints")
		time.Sleep(100 * time.Millisecond)
	}
	r.traffic.stop()
	r.publishTransactions()
	r.requireExact()
	assert.Equal(t, r.logEnds(), r.committed())
	assert.Equal(t, r.logEnds(), r.checkpoints())
	for _, w := range r.workers {
		assert.Contains(t, []int32{1, 2, 3, 4}, w.postgres.most.Load(), "connections to Postgres")
	}
}

func TestAWorkerWaitsForItsTopic(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	r.deleteTopic()
	said := r.expectLog("does not exist; waiting for it")
	w := r.addWorker()
	said()
	assert.Contains(t, r.awaitStatus(w, "/readyz", http.StatusServiceUnavailable), r.topic.Topic)
	time.Sleep(2 * time.Second)
	assert.Equal(t, 1, r.log.count("does not exist"))
	r.createTopic()
	r.traffic.start()
	r.awaitStatus(w, "/readyz", http.StatusOK)
	r.survive(r.awaitCounting)
}

func TestSIGTERMFlushesAndLeavesTheGroup(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{flags: []string{"--session-timeout=10m"}})
	r.traffic.start()
	w := r.addWorker("--flush-interval=1h")
	// Nothing shows that the worker has read a record, so on a busy machine it gets longer and longer.
	for reading := time.Second; ; reading *= 2 {
		r.victim()
		time.Sleep(reading)
		require.Zero(t, r.hits())
		r.stop(w)
		described, err := r.admin.DescribeGroups(t.Context(), r.schema)
		require.NoError(t, err)
		require.Empty(t, described[r.schema].Members)
		if r.hits() > 0 {
			break
		}
		require.Less(t, reading, time.Minute, "SIGTERM flushes nothing")
		r.start(w)
	}
	assert.Equal(t, r.checkpoints(), r.committed())
	r.addWorker()
	r.requireExact()
}
