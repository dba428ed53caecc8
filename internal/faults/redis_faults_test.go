//go:build full

package faults

import (
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/localstack"
)

// namesTheSize is in the log line about a Redis that is too small.
const namesTheSize = "need at least"

func (r *rig) clientOf(server localstack.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Address(), ReadTimeout: patience})
	r.Cleanup(func() { _ = client.Close() })
	return client
}

// info is a field of INFO, or "" if there is none.
func (r *rig) info(client *redis.Client, field string) string {
	_, rest, _ := strings.Cut(client.Info(r.Context(), "everything").Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func (r *rig) infoNumber(client *redis.Client, field string) int64 {
	number, err := strconv.ParseInt(r.info(client, field), 10, 64)
	require.NoError(r, err, field)
	return number
}

// redisWithClaims returns a client of the rig's own Redis, once that has something to lose.
func (r *rig) redisWithClaims() *redis.Client {
	client := r.clientOf(r.redis)
	r.until("claims in Redis", func() bool { return client.DBSize(r.Context()).Val() > 0 })
	return client
}

func (r *rig) flushRedis() {
	require.NoError(r, r.redisWithClaims().FlushAll(r.Context()).Err())
}

// rollBackRedis restarts it from a snapshot that lacks flushed claims.
func (r *rig) rollBackRedis() {
	client := r.redisWithClaims()
	r.until("a snapshot with claims", func() bool {
		saved, err := client.Pipelined(r.Context(), func(pipe redis.Pipeliner) error {
			pipe.Save(r.Context())
			return pipe.DBSize(r.Context()).Err()
		})
		return err == nil && saved[1].(*redis.IntCmd).Val() > 0
	})
	r.until("claims after the snapshot", func() bool { return r.infoNumber(client, "rdb_changes_since_last_save") > 0 })
	r.countOn()
	r.redis.Kill()
	require.NoError(r, r.redis.Start(r.Context()))
	require.Positive(r, r.infoNumber(client, "rdb_last_load_keys_loaded"))
}

// limitRedis returns a function that lifts the limit.
func (r *rig) limitRedis(client *redis.Client, policy string, bytes int64) (lift func()) {
	require.NoError(r, client.Do(r.Context(), "CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", bytes).Err())
	return func() { require.NoError(r, client.ConfigSet(r.Context(), "maxmemory", "0").Err()) }
}

// evictFromRedis tightens the limit until some shards have gone.
func (r *rig) evictFromRedis() {
	client := r.redisWithClaims()
	before, limit, lift := r.infoNumber(client, "evicted_keys"), r.infoNumber(client, "used_memory"), func() {}
	r.until("an eviction", func() bool {
		limit = max(limit*9/10, 1)
		lift = r.limitRedis(client, "allkeys-random", limit)
		return r.infoNumber(client, "evicted_keys") > before
	})
	lift()
}

func (r *rig) fillRedis() {
	client := r.redisWithClaims()
	before := r.info(client, "errorstat_OOM")
	defer r.limitRedis(client, "noeviction", 1)()
	r.until("Redis to refuse a write", func() bool { return r.info(client, "errorstat_OOM") != before })
}

func (r *rig) loseClaimReply() {
	r.spring(r.victim().redis, &trap{marks: []string{"'HGET', KEYS[1], 'ready'"}})
}

// loseSealReply hides from a worker that its load has opened a shard.
func (r *rig) loseSealReply() {
	w, trap := r.victim(), &trap{marks: []string{"'HLEN'"}}
	w.redis.trap.Store(trap)
	client := r.clientOf(r.redis)
	r.until("a load", func() bool {
		r.awaitCounting()
		return trap.sprung.Load() || client.FlushAll(r.Context()).Err() != nil
	})
	require.True(r, trap.sprung.Load())
}
