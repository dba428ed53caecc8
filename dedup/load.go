package dedup

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
)

// ErrLoadLost says that Redis lost part of a shard while it was being loaded.
var ErrLoadLost = errors.New("part of a load was lost")

// Won is fingerprints from the journal, packed end to end, for a shard's new generation.
type Won struct {
	Generation   int64
	Fingerprints []byte
}

// Fill adds fingerprints to shards that are not sealed yet, and tells how many each gained.
func (r *Redis) Fill(ctx context.Context, parts []Won) (added map[int64]int64, err error) {
	packed := map[int64][]byte{} // a live journal has many small rows
	for _, part := range parts {
		packed[part.Generation] = append(packed[part.Generation], part.Fingerprints...)
	}
	replies := map[*redis.Cmd]int64{}
	pipe := r.client.Pipeline()
	r.args = r.args[:0]
	for generation, fingerprints := range packed {
		key := r.key(generation)
		for chunk := range slices.Chunk(fingerprints, chunkSize*FingerprintSize) {
			start := len(r.args)
			r.args = append(r.args, "hset", key)
			for fingerprint := range slices.Chunk(chunk, FingerprintSize) {
				r.args = append(r.args, (*Fingerprint)(fingerprint), "")
			}
			replies[pipe.Do(ctx, r.args[start:]...)] = generation
		}
		pipe.PExpire(ctx, key, IdleTTL)
	}
	if err := send(ctx, pipe); err != nil {
		return nil, err
	}
	added = map[int64]int64{}
	for reply, generation := range replies {
		count, _ := reply.Val().(int64)
		added[generation] += count
	}
	return added, nil
}

// Seal opens shards for claims, if each still holds the number of fingerprints given for it.
// It must be called at most once a generation: a second call could revive an evicted, empty shard.
func (r *Redis) Seal(ctx context.Context, sizes map[int64]int64) error {
	var replies []*redis.Cmd
	pipe := r.client.Pipeline()
	for generation, size := range sizes {
		replies = append(replies, eval(ctx, pipe, sealScript, r.key(generation), size))
	}
	if err := send(ctx, pipe); err != nil {
		return err
	}
	if slices.ContainsFunc(replies, func(reply *redis.Cmd) bool { return reply.Val() != int64(1) }) {
		return ErrLoadLost
	}
	return nil
}
