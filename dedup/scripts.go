package dedup

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// A restart or a failover changes master_replid. Held twice, it is too long for
// Redis's compact encoding, which would search small shards from their start.
const serverStamp = `
local id = string.match(redis.call('INFO', 'replication'), 'master_replid:(%w+)')
if not id then return redis.error_reply('INFO replication shows no master_replid') end
local stamp = id .. id
`

// keepAlive comes after a script's other writes: once a script has written, Redis lets it go past maxmemory.
const keepAlive = `redis.call('PEXPIRE', KEYS[1], ARGV[1]) `

const refuseUnlessReady = serverStamp + `
if redis.call('HGET', KEYS[1], 'ready') ~= stamp then ` + keepAlive + `return 0 end
`

// checkScript answers 1 if a shard takes claims.
const checkScript = refuseUnlessReady + keepAlive + `return 1`

// claimScript answers 0 for a refusal, or else the number and holder of each field that was taken.
const claimScript = refuseUnlessReady + `
local taken = {}
for i = 2, #ARGV, 2 do
  if redis.call('HSETNX', KEYS[1], ARGV[i], ARGV[i + 1]) == 0 then
    taken[#taken + 1] = i / 2 - 1
    taken[#taken + 1] = redis.call('HGET', KEYS[1], ARGV[i])
  end
end
` + keepAlive + `return taken`

// sealScript opens a shard for claims if it holds all that was loaded.
const sealScript = serverStamp + `
if redis.call('HLEN', KEYS[1]) ~= tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], 'ready', stamp)
` + keepAlive + `return 1`

// eval sends the script's text, since a pipeline cannot recover from NOSCRIPT.
func eval(ctx context.Context, pipe redis.Pipeliner, script, key string, args ...any) *redis.Cmd {
	return pipe.Eval(ctx, script, []string{key}, append([]any{IdleTTL.Milliseconds()}, args...)...)
}
