package dedup

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

const (
	chunkSize    = 512 // claims a command
	largeBundle  = 256 // from here on, a round trip costs less than a script does
	scriptedSize = 16384
)

// Claim asks for a fingerprint on behalf of the record at Position.
type Claim struct {
	Fingerprint Fingerprint
	Position    Position
	Holder      Position // the answer: whose the fingerprint is now
}

// Bundle is claims for distinct fingerprints of one shard.
type Bundle struct {
	Generation int64
	Claims     []Claim
	Refused    bool // the answer: the shard needs a load, and the holders mean nothing
}

// Claim gives each free fingerprint to its claim, and fills in the answers.
// After an error any part of the claims may have been made.
func (r *Redis) Claim(ctx context.Context, bundles []*Bundle) error {
	var small []*Bundle
	size := 0
	for _, bundle := range bundles {
		bundle.Refused = false
		if done, err := r.claimIfLarge(ctx, bundle); err != nil {
			return err
		} else if done {
			continue
		}
		small = append(small, bundle)
		if size += len(bundle.Claims); size >= scriptedSize {
			if err := r.claimByScript(ctx, small); err != nil {
				return err
			}
			small, size = small[:0], 0
		}
	}
	return r.claimByScript(ctx, small)
}

func (r *Redis) claimIfLarge(ctx context.Context, bundle *Bundle) (done bool, err error) {
	if !r.bulkSet || len(bundle.Claims) < largeBundle {
		return false, nil
	}
	if err = r.claimInBulk(ctx, bundle); lacksBulkSet(err) {
		r.bulkSet = false
		return false, nil
	}
	return true, err
}

// claimByScript claims in many shards with one round trip, on any version of Redis.
func (r *Redis) claimByScript(ctx context.Context, bundles []*Bundle) error {
	type call struct {
		bundle *Bundle
		claims []Claim
		reply  *redis.Cmd
	}
	var calls []call
	pipe := r.client.Pipeline()
	for _, bundle := range bundles {
		key := r.key(bundle.Generation)
		values := make([]fieldValue, len(bundle.Claims))
		for claims := range slices.Chunk(bundle.Claims, chunkSize) {
			r.args = r.args[:0]
			for i := range claims {
				claims[i].Holder = claims[i].Position
				values[i].set(claims[i].Position)
				r.args = append(r.args, &claims[i].Fingerprint, &values[i])
			}
			values = values[len(claims):]
			calls = append(calls, call{bundle, claims, eval(ctx, pipe, claimScript, key, r.args...)})
		}
	}
	if err := send(ctx, pipe); err != nil {
		return err
	}
	for _, call := range calls {
		taken, ready := call.reply.Val().([]any)
		call.bundle.Refused = call.bundle.Refused || !ready
		for pair := range slices.Chunk(taken, 2) {
			number, _ := pair[0].(int64)
			call.claims[number].Holder = holderOf(pair[1])
		}
	}
	return nil
}
