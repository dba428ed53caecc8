package dedup

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// IdleTTL is how long Redis keeps a shard that nobody claims in.
const IdleTTL = 10 * time.Minute

// BytesPerClaim is what a claim takes in Redis, with room for a growing hash.
const BytesPerClaim = 60

// ErrFull says that Redis has reached its memory limit and may not evict.
var ErrFull = errors.New("out of memory")

// Redis makes claims for one counter. It is not safe for concurrent use.
type Redis struct {
	client  redis.UniversalClient
	prefix  string
	bulkSet bool // the server knows HSETEX

	contested []bool // by chunk: whether the last large bundle met holders there
	args      []any
	values    []fieldValue
}

// New returns the claims of a counter. The client must never send a command twice.
func New(client redis.UniversalClient, counter string) *Redis {
	return &Redis{client: client, prefix: "viewcount:" + counter + ":", bulkSet: true}
}

// Drop frees shards. Dropping one that is still in use costs a load, never a count.
func (r *Redis) Drop(ctx context.Context, generations []int64) error {
	pipe := r.client.Pipeline()
	for _, generation := range generations {
		pipe.Unlink(ctx, r.key(generation))
	}
	return send(ctx, pipe)
}

func (r *Redis) key(generation int64) string {
	return r.prefix + strconv.FormatInt(generation, 36)
}

// send runs a pipeline. An aborted MULTI hides its cause in one of the commands.
func send(ctx context.Context, pipe redis.Pipeliner) error {
	commands, err := pipe.Exec(ctx)
	if err == nil {
		return nil
	}
	for _, command := range commands {
		if cause := command.Err(); redis.IsOOMError(cause) {
			return fmt.Errorf("redis: %w", ErrFull)
		} else if cause != nil && redis.IsExecAbortError(err) {
			err = cause
		}
	}
	return fmt.Errorf("redis: %w", err)
}
