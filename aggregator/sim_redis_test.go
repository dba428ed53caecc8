package aggregator

import (
	"context"
	"maps"
	"slices"

	"github.com/viewcount/viewcount/dedup"
)

// modelRedis holds a hash for each generation.
type modelRedis struct {
	hashes map[int64]*modelHash
	replID int // from 1, and new after a restart or a failover
	full   bool
}

type modelHash struct {
	fields map[dedup.Fingerprint]dedup.Position
	ready  int // the replID that sealed it
}

func (r *modelRedis) hash(generation int64) *modelHash {
	if r.hashes[generation] == nil {
		r.hashes[generation] = &modelHash{fields: map[dedup.Fingerprint]dedup.Position{}}
	}
	return r.hashes[generation]
}

func (r *modelRedis) snapshot() map[int64]*modelHash {
	copied := map[int64]*modelHash{}
	for generation, hash := range r.hashes {
		copied[generation] = &modelHash{maps.Clone(hash.fields), hash.ready}
	}
	return copied
}

// redisClient implements Claims. Anything may happen between two commands of a call.
type redisClient struct{ *process }

func (c redisClient) Claim(ctx context.Context, bundles []*dedup.Bundle) error {
	return c.call(ctx, redisServer, func() error {
		for _, bundle := range bundles {
			bundle.Refused = false
			for i := range bundle.Claims {
				if err := c.nextCommand(ctx); err != nil {
					return err
				}
				// As with HSETEX, a shard that fails the check is written to all the same.
				claim, hash := &bundle.Claims[i], c.redis.hash(bundle.Generation)
				if _, taken := hash.fields[claim.Fingerprint]; !taken {
					hash.fields[claim.Fingerprint] = claim.Position
				}
				claim.Holder = hash.fields[claim.Fingerprint]
				bundle.Refused = bundle.Refused || hash.ready != c.redis.replID
			}
		}
		return nil
	})
}

func (c redisClient) Fill(ctx context.Context, parts []dedup.Won) (map[int64]int64, error) {
	added := map[int64]int64{}
	return added, c.call(ctx, redisServer, func() error {
		for _, part := range parts {
			for packed := range slices.Chunk(part.Fingerprints, dedup.FingerprintSize) {
				if err := c.nextCommand(ctx); err != nil {
					return err
				}
				fields := c.redis.hash(part.Generation).fields
				before := len(fields)
				fields[dedup.Fingerprint(packed)] = dedup.Journaled
				added[part.Generation] += int64(len(fields) - before)
			}
		}
		return nil
	})
}

func (c redisClient) Seal(ctx context.Context, sizes map[int64]int64) error {
	return c.call(ctx, redisServer, func() (err error) {
		for generation, size := range sizes {
			if hash := c.redis.hash(generation); len(hash.fields) == int(size) {
				hash.ready = c.redis.replID
			} else {
				err = dedup.ErrLoadLost
			}
		}
		if err != nil {
			c.note(loadLost)
		}
		return err
	})
}

func (c redisClient) Drop(ctx context.Context, generations []int64) error {
	if len(generations) == 0 {
		return nil
	}
	return c.call(ctx, redisServer, func() error {
		for _, generation := range generations {
			delete(c.redis.hashes, generation)
		}
		return nil
	})
}

func (c redisClient) nextCommand(ctx context.Context) error {
	if c.oneIn(8) {
		if err := c.reach(ctx, redisServer); err != nil {
			return err
		}
	}
	if c.redis.full {
		c.note(redisFull)
		return dedup.ErrFull
	}
	return nil
}
