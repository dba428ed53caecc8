package aggregator

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/viewcount/viewcount/dedup"
)

const (
	groupSize    = 1 << 16 // entries that go to Redis in one call
	loadAttempts = 3
	smallPart    = 8 << 10 // bytes of fingerprints that are worth a copy, to save the journal a row
)

// claimer is the second stage. It finds out which of a round's hits are views.
type claimer struct {
	worker  *Worker
	windows *windows

	order []uint32 // a round's entries, by shard

	// The group that is being claimed.
	parcels []*parcel
	entries []entry
	asks    []uint32 // by entry: which of its parcel's claims speaks for it
	claims  []dedup.Claim
	seen    []uint32
}

// parcel is entries of one shard, and their claims.
type parcel struct {
	dedup.Bundle
	window  *window
	index   int
	entries []entry
	asks    []uint32
}

// claim returns the round's batch if that is now complete.
func (c *claimer) claim(ctx context.Context, r *round) (*batch, error) {
	defer r.release()
	began := c.worker.Now()
	windows, err := c.windows.open(ctx, r)
	if err != nil {
		return nil, err
	}
	verdicts := &r.batch.verdicts
	verdicts.wins = append(verdicts.wins, make([]uint32, r.rows-len(verdicts.wins))...)
	if err := c.claimByShard(ctx, r, windows); err != nil {
		return nil, err
	}
	if len(r.entries) > 0 {
		c.worker.Observer.Claimed(len(r.entries), c.worker.Now().Sub(began))
	}
	c.windows.endRound(ctx, r.last)
	if r.last {
		return r.batch, nil
	}
	return nil, nil
}

func (c *claimer) claimByShard(ctx context.Context, r *round, windows []*window) error {
	ends := c.sortByShard(r, windows)
	start := uint32(0)
	for _, w := range windows {
		for index := range 1 << w.ShardBits {
			for numbers := range slices.Chunk(c.order[start:ends[0]], groupSize) {
				if len(c.entries)+len(numbers) > groupSize {
					if err := c.claimGroup(ctx, &r.batch.verdicts); err != nil {
						return err
					}
				}
				c.pack(r, w, index, numbers)
			}
			start, ends = ends[0], ends[1:]
		}
	}
	return c.claimGroup(ctx, &r.batch.verdicts)
}

// sortByShard fills c.order, keeping the order of the log within a shard, and returns where each shard ends.
func (c *claimer) sortByShard(r *round, windows []*window) []uint32 {
	firstShard := make([]uint32, len(windows)+1)
	for i, w := range windows {
		firstShard[i+1] = firstShard[i] + 1<<w.ShardBits
	}
	next := make([]uint32, firstShard[len(windows)]+1)
	for i, number := range r.places {
		r.places[i] = firstShard[number] + uint32(r.entries[i].fingerprint.Shard(windows[number].ShardBits))
		next[r.places[i]+1]++
	}
	for shard := 1; shard < len(next); shard++ {
		next[shard] += next[shard-1]
	}
	c.order = slices.Grow(c.order[:0], cap(r.places))[:len(r.places)]
	for i, shard := range r.places {
		c.order[next[shard]] = uint32(i)
		next[shard]++
	}
	return next
}

// pack adds a parcel to the group. The records of one view share one claim.
func (c *claimer) pack(r *round, w *window, index int, numbers []uint32) {
	first := len(c.entries)
	for _, number := range numbers {
		c.entries = append(c.entries, r.entries[number])
	}
	if w.Closed {
		r.batch.verdicts.late = append(r.batch.verdicts.late, c.entries[first:]...)
		c.entries = c.entries[:first]
		return
	}
	size := 2 << bits.Len(uint(len(numbers)))
	c.seen = append(c.seen[:0], make([]uint32, size)...)
	firstClaim := len(c.claims)
	for _, e := range c.entries[first:] {
		at := int(binary.LittleEndian.Uint32(e.fingerprint[8:])) & (size - 1)
		for c.seen[at] != 0 && c.claims[firstClaim+int(c.seen[at])-1].Fingerprint != e.fingerprint {
			at = (at + 1) & (size - 1)
		}
		if c.seen[at] == 0 {
			c.claims = append(c.claims, dedup.Claim{Fingerprint: e.fingerprint, Position: e.position})
			c.seen[at] = uint32(len(c.claims) - firstClaim)
		}
		c.asks = append(c.asks, c.seen[at]-1)
	}
	p := &parcel{window: w, index: index, entries: c.entries[first:], asks: c.asks[first:]}
	p.Claims = c.claims[firstClaim:]
	c.parcels = append(c.parcels, p)
}

func (c *claimer) claimGroup(ctx context.Context, v *verdicts) error {
	open := c.parcels
	for attempt := 0; len(open) > 0; attempt++ {
		if attempt > loadAttempts {
			return ErrStale
		}
		if err := c.windows.load(ctx, open); err != nil {
			return err
		}
		bundles := make([]*dedup.Bundle, len(open))
		for i, p := range open {
			p.Generation, bundles[i] = p.window.Generations[p.index], &p.Bundle
		}
		if err := c.worker.Claims.Claim(ctx, bundles); err != nil {
			return err
		}
		for _, p := range open {
			if err := v.take(p); err != nil {
				return err
			}
		}
		open = slices.DeleteFunc(open, func(p *parcel) bool { return !p.Refused })
	}
	c.parcels, c.entries, c.asks, c.claims = c.parcels[:0], c.entries[:0], c.asks[:0], c.claims[:0]
	return nil
}

// take counts a parcel's winners. A record wins if the field holds its own position:
// either it has just been set, or the record claimed once before and was never flushed.
func (v *verdicts) take(p *parcel) error {
	if p.Refused {
		return nil
	}
	claimed := v.journal[shardID{p.window.Start, p.index}]
	if claimed == nil { // also when none wins: the repeats rest on this generation too
		claimed = &Claimed{Shard: Shard{p.window.Start, p.index, p.Generation}}
		v.journal[shardID{p.window.Start, p.index}] = claimed
	}
	if claimed.Generation != p.Generation {
		return ErrStale
	}
	won := make([]byte, 0, len(p.Claims)*dedup.FingerprintSize)
	for i := range p.entries {
		if e := &p.entries[i]; p.Claims[p.asks[i]].Holder == e.position {
			won = append(won, e.fingerprint[:]...)
			v.wins[e.row()]++
			v.countView(e.position.Partition())
		}
	}
	if last := len(claimed.Won) - 1; last >= 0 && len(claimed.Won[last]) < smallPart {
		claimed.Won[last] = append(claimed.Won[last], won...)
	} else {
		claimed.Won = append(claimed.Won, won)
	}
	return nil
}

func (v *verdicts) countView(partition int32) {
	for int(partition) >= len(v.views) {
		v.views = append(v.views, 0)
	}
	v.views[partition]++
}
