package dedup

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// chunk is claims that one HSETEX FNX sets together, if none of them is taken.
type chunk struct {
	number int
	open   []*Claim
	look   bool // ask for holders before the next try
	reply  *redis.Cmd
}

// claimInBulk claims in one shard with plain commands, which cost Redis half of what a script does.
//
// A bundle is in the order of the log, so its repeats of earlier rounds lie where the
// last bundle's did. Only those chunks look for holders before they try.
func (r *Redis) claimInBulk(ctx context.Context, bundle *Bundle) error {
	open := make([]*Claim, len(bundle.Claims))
	for i := range bundle.Claims {
		open[i] = &bundle.Claims[i]
		open[i].Holder = open[i].Position
	}
	var chunks []*chunk
	for claims := range slices.Chunk(open, chunkSize) {
		number := len(chunks)
		if number == len(r.contested) {
			r.contested = append(r.contested, false)
		}
		chunks = append(chunks, &chunk{number: number, open: claims, look: r.contested[number]})
	}
	for len(chunks) > 0 {
		if err := r.step(ctx, bundle, chunks); err != nil || bundle.Refused {
			return err
		}
		chunks = slices.DeleteFunc(chunks, r.settle)
	}
	return nil
}

// step sends each chunk's next command, in one transaction with the shard's check.
// A write to a shard that fails the check is harmless: nobody believes that shard.
func (r *Redis) step(ctx context.Context, bundle *Bundle, chunks []*chunk) error {
	key := r.key(bundle.Generation)
	r.args = r.args[:0]
	r.values = slices.Grow(r.values[:0], len(bundle.Claims))
	pipe := r.client.TxPipeline()
	for _, chunk := range chunks {
		start := len(r.args)
		if chunk.look {
			r.appendLook(key, chunk.open)
		} else {
			r.appendSet(key, chunk.open)
		}
		chunk.reply = pipe.Do(ctx, r.args[start:]...)
	}
	ready := eval(ctx, pipe, checkScript, key)
	if err := send(ctx, pipe); err != nil {
		return err
	}
	bundle.Refused = ready.Val() != int64(1)
	return nil
}

func (r *Redis) appendLook(key string, claims []*Claim) {
	r.args = append(r.args, "hmget", key)
	for _, claim := range claims {
		r.args = append(r.args, &claim.Fingerprint)
	}
}

func (r *Redis) appendSet(key string, claims []*Claim) {
	r.args = append(r.args, "hsetex", key, "FNX", "FIELDS", len(claims))
	for _, claim := range claims {
		r.values = append(r.values, fieldValue{})
		value := &r.values[len(r.values)-1]
		value.set(claim.Position)
		r.args = append(r.args, &claim.Fingerprint, value)
	}
}

// settle takes in a chunk's reply, and tells whether all its claims have a holder.
func (r *Redis) settle(c *chunk) bool {
	c.look = !c.look
	holders, looked := c.reply.Val().([]any)
	if !looked {
		return c.reply.Val() == int64(1)
	}
	free := c.open[:0]
	for i, holder := range holders {
		if holder == nil {
			free = append(free, c.open[i])
		} else {
			c.open[i].Holder = holderOf(holder)
		}
	}
	r.contested[c.number] = len(free) < len(c.open)
	c.open = free
	return len(free) == 0
}

func lacksBulkSet(err error) bool {
	return err != nil && strings.Contains(err.Error(), "unknown command")
}
