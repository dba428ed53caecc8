//go:build full

package connect_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

// Under this limit, Redis runs loseReply and then hangs up instead of answering.
var smallReplies = map[string]string{"client-output-buffer-limit": "normal 1mb 0 0"}

const loseReply = `redis.call('INCR', KEYS[1]) return string.rep('x', 2000000)`

func openRedis(t *testing.T, url string) redis.UniversalClient {
	t.Helper()
	client, err := connect.Redis{URL: url}.Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func direct(t *testing.T, server localstack.Server) *redis.Client {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: server.Address()})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// timesRun loses the reply to a command, a pipeline and a transaction, and counts how often they ran.
func timesRun(t *testing.T, client redis.UniversalClient) int {
	t.Helper()
	ctx, key := t.Context(), []string{"runs"}
	queue := func(pipe redis.Pipeliner) error { return pipe.Eval(ctx, loseReply, key).Err() }
	require.NoError(t, client.Del(ctx, key...).Err())
	require.Error(t, client.Eval(ctx, loseReply, key).Err())
	_, err := client.Pipelined(ctx, queue)
	require.Error(t, err)
	_, err = client.TxPipelined(ctx, queue)
	require.Error(t, err)
	runs, err := client.Get(ctx, key[0]).Int()
	require.NoError(t, err)
	return runs
}

func eventuallyWrites(t *testing.T, client redis.UniversalClient, key string) {
	t.Helper()
	require.Eventually(t, func() bool { return client.Incr(t.Context(), key).Err() == nil }, time.Minute, 50*time.Millisecond)
}

func TestSentinel(t *testing.T) {
	master := testenv.Own(t, localstack.StartRedis, smallReplies)
	replica := testenv.Own(t, localstack.StartRedis, map[string]string{"replicaof": strings.Replace(master.Address(), ":", " ", 1)})
	require.Eventually(t, func() bool { return direct(t, master).Wait(t.Context(), 1, time.Second).Val() == 1 }, time.Minute, 50*time.Millisecond)
	sentinel := testenv.Own(t, func(ctx context.Context, config localstack.Config) (localstack.Server, error) {
		return localstack.StartSentinel(ctx, config, master)
	}, map[string]string{"requirepass": secret})
	url := "redis+sentinel://" + vacantAddress(t) + "?addr=" + sentinel.Address() + "&master_name=" + localstack.MasterName
	client := openRedis(t, url+"&sentinel_password="+secret)

	require.Greater(t, timesRun(t, direct(t, master)), 3, "a client with default options resends")
	assert.Equal(t, 3, timesRun(t, openRedis(t, "redis://"+master.Address())))
	assert.Equal(t, 3, timesRun(t, client))
	requireRefusal(t, connect.Redis{URL: url + "&sentinel_password=" + secret + "3"}, "WRONGPASS")
	requireRefusal(t, connect.Redis{URL: "redis://:" + secret + "@" + sentinel.Address()}, "redis+sentinel://")

	master.Kill()
	eventuallyWrites(t, client, "after")
	assert.Equal(t, "1", direct(t, replica).Get(t.Context(), "after").Val())
}

func TestCluster(t *testing.T) {
	ctx := t.Context()
	nodes, err := localstack.StartRedisCluster(ctx, localstack.Config{Dir: t.TempDir(), Settings: smallReplies}, 1)
	require.NoError(t, err)
	for _, node := range nodes {
		t.Cleanup(node.Kill)
	}
	client := openRedis(t, "redis+cluster://"+nodes[0].Address())
	requireRefusal(t, connect.Redis{URL: "redis://" + nodes[0].Address()}, "redis+cluster://")

	resending := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Address()}})
	defer resending.Close()
	require.Greater(t, timesRun(t, resending), 3, "a client with default options resends")
	assert.Equal(t, 3, timesRun(t, client))

	const key, slot = "b", 3300 // on the first master
	from, to := direct(t, nodes[0]), direct(t, nodes[1])
	add := func(pipe redis.Pipeliner) error { return pipe.Incr(ctx, key).Err() }
	addThree := func() {
		require.NoError(t, client.Incr(ctx, key).Err())
		_, err := client.Pipelined(ctx, add)
		require.NoError(t, err)
		_, err = client.TxPipelined(ctx, add)
		require.NoError(t, err)
	}
	require.NoError(t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.ClusterMyID(ctx).Val()).Err())
	require.NoError(t, from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", to.ClusterMyID(ctx).Val()).Err())
	require.ErrorContains(t, from.Get(ctx, key).Err(), "ASK")
	addThree()
	for _, node := range []*redis.Client{to, from} {
		require.NoError(t, node.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", to.ClusterMyID(ctx).Val()).Err())
	}
	addThree()
	assert.Equal(t, "6", to.Get(ctx, key).Val())

	require.EqualValues(t, 1, to.Wait(ctx, 1, 30*time.Second).Val())
	nodes[1].Kill()
	eventuallyWrites(t, client, key)
}

func TestPgBouncerInTransactionMode(t *testing.T) {
	ctx := t.Context()
	bouncer, url, err := localstack.StartPgBouncer(ctx,
		localstack.Config{Dir: t.TempDir(), Settings: map[string]string{"default_pool_size": "2"}}, testenv.Own(t, localstack.StartPostgres, nil))
	require.NoError(t, err)
	defer bouncer.Kill()
	pool, err := connect.Postgres{URL: url}.Open(ctx, 8)
	require.NoError(t, err)
	defer pool.Close()

	var clients errgroup.Group
	for range 200 {
		clients.Go(func() error {
			var sum int64
			err := pool.QueryRow(ctx, "SELECT sum(length(b) * n) FROM unnest($1::bytea[], $2::bigint[]) AS t (b, n)",
				[][]byte{{0, 255}, {1}}, []int64{1 << 40, 1}).Scan(&sum)
			assert.EqualValues(t, 1<<41+1, sum)
			return err
		})
	}
	require.NoError(t, clients.Wait())
}
