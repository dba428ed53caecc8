//go:build full

package faults

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestSentinelFailsOverToAStaleReplica(t *testing.T) {
	t.Parallel()
	master := ownRedis(t)
	replica := testenv.Own(t, localstack.StartRedis, map[string]string{"replicaof": strings.Replace(master.Address(), ":", " ", 1)})
	sentinel := testenv.Own(t, func(ctx context.Context, config localstack.Config) (localstack.Server, error) {
		return localstack.StartSentinel(ctx, config, master)
	}, map[string]string{"sentinel down-after-milliseconds " + localstack.MasterName: "4000"}) // a busy machine must not look dead
	r := running(t, 2, setup{redisURL: "redis+sentinel://" + sentinel.Address() + "?master_name=" + localstack.MasterName})
	watcher, successor := r.clientOf(sentinel), r.clientOf(replica)
	r.until("the sentinel to know the replica", func() bool { return strings.Contains(r.info(watcher, "master0"), "slaves=1") })
	r.survive(func() { r.failOverToStale(master, successor) })
}

// failOverToStale cuts a replica off, lets the workers flush claims that it lacks, and kills its master.
func (r *rig) failOverToStale(master localstack.Server, replica *redis.Client) {
	ctx := r.Context()
	r.until("claims on the replica", func() bool { return replica.DBSize(ctx).Val() > 0 })
	require.NoError(r, replica.ConfigSet(ctx, "masterauth", "not the password").Err())
	require.NoError(r, replica.ClientKillByFilter(ctx, "TYPE", "master").Err())
	r.countOn()
	require.Less(r, r.infoNumber(replica, "master_repl_offset"), r.infoNumber(r.clientOf(master), "master_repl_offset"))
	master.Kill()
	r.until("the replica's promotion", func() bool { return r.info(replica, "role") == "master" })
}

func TestRedisClusterMovesSlotsAndLosesANode(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"cluster-node-timeout": "4000", "cluster-replica-validity-factor": "0"}
	nodes, err := localstack.StartRedisCluster(t.Context(), localstack.Config{Dir: t.TempDir(), Settings: settings}, 1)
	require.NoError(t, err)
	for _, node := range nodes {
		t.Cleanup(node.Kill)
	}
	// One window throughout, so that the shards which move are still in use.
	r := running(t, 2, setup{redisURL: "redis+cluster://" + nodes[0].Address(), workload: oneWindow})
	r.survive(
		func() { r.moveSlots(nodes[0], nodes[1]) },
		func() { r.failOverToStale(nodes[1], r.replicaOf(nodes[1], nodes)) },
	)
}

func (r *rig) replicaOf(master localstack.Server, nodes []localstack.Server) *redis.Client {
	for _, node := range nodes {
		if client := r.clientOf(node); strings.HasSuffix(master.Address(), ":"+r.info(client, "master_port")) {
			return client
		}
	}
	require.FailNow(r, "the master has no replica")
	return nil
}

// moveSlots moves every shard of a node, and stays half way until workers have been redirected.
func (r *rig) moveSlots(source, target localstack.Server) {
	ctx, from, to := r.Context(), r.clientOf(source), r.clientOf(target)
	host, port, _ := net.SplitHostPort(target.Address())
	fromID, toID := from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	slots := map[int64]bool{}
	for _, key := range from.Keys(ctx, "*").Val() {
		slots[from.ClusterKeySlot(ctx, key).Val()] = true
	}
	require.NotEmpty(r, slots)
	for slot := range slots {
		require.NoError(r, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID).Err())
		require.NoError(r, from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID).Err())
		for _, key := range from.ClusterGetKeysInSlot(ctx, int(slot), 1000).Val() {
			require.NoError(r, from.Do(ctx, "MIGRATE", host, port, key, 0, patience.Milliseconds()).Err())
		}
	}
	r.until("an ASK", func() bool { return r.info(from, "errorstat_ASK") != "" })
	r.traffic.rushTo(int(r.traffic.sent.Load()) + 60_000) // large rounds claim in transactions
	r.catchUp()
	for slot := range slots {
		for _, node := range []*redis.Client{to, from} {
			require.NoError(r, node.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", toID).Err())
		}
	}
}
