package aggregator

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/viewcount/viewcount/dedup"
)

const (
	largestGroup = 1 << 16 // entries that go to Redis in one call
	loadAttempts = 3
	smallPart    = 8 << 10 // bytes of fingerprints that are worth a copy, to save the journal a row
)

// claimer is the second stage. It finds out which of a round's hits are views.
type claimer struct {
	worker    *Worker
	windows   *windows
	unclaimed *unclaimed
	sorter    sorter

	// The group that is being claimed.
	parcels []*parcel
	entries []entry
	asks    []uint32 // by entry that is in a parcel: which of that parcel's claims speaks for it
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
	began := c.worker.Now()
	windows, err := c.windows.open(ctx, r)
	if err != nil {
		return nil, err
	}
	verdicts := &r.batch.verdicts
	verdicts.wins = append(verdicts.wins, make([]uint32, r.rows-len(verdicts.wins))...)
	for i, w := range windows {
		if err := c.claimWindow(ctx, verdicts, w, &r.windows[i].pile); err != nil {
			return nil, err
		}
	}
	if err := c.claimGroup(ctx, verdicts); err != nil {
		return nil, err
	}
	if r.entries > 0 {
		c.worker.Observer.Claimed(c.worker.Now().Sub(began))
	}
	c.windows.endRound(ctx, r.last)
	if r.last {
		return r.batch, nil
	}
	return nil, nil
}

// claimWindow puts a window's entries into parcels, and claims each group that they fill.
func (c *claimer) claimWindow(ctx context.Context, v *verdicts, w *window, entries *pile) error {
	index, groupSize := 0, int(min(c.worker.Memory>>10, largestGroup)) // a tenth of the memory at most
	for shard, piece := range entries.drain(w.ShardBits, &c.sorter, c.unclaimed.free) {
		if w.Closed {
			v.late = append(v.late, piece...)
			continue
		}
		// A group ends between two shards if it can, since Redis is fastest with a whole one.
		full := len(c.entries)+len(piece) > groupSize || shard != index && len(c.entries) > groupSize/2
		if full || shard != index {
			c.pack(w, index)
		}
		if full {
			if err := c.claimGroup(ctx, v); err != nil {
				return err
			}
		}
		index, c.entries = shard, append(c.entries, piece...)
	}
	c.pack(w, index)
	return nil
}

// pack makes a parcel of the entries that are in none. The records of one view share one claim.
func (c *claimer) pack(w *window, index int) {
	first := len(c.asks)
	if first == len(c.entries) {
		return
	}
	size := 2 << bits.Len(uint(len(c.entries)-first))
	c.seen = append(c.seen[:0], make([]uint32, size)...)
	firstClaim := len(c.claims)
	for i := range c.entries[first:] {
		e := &c.entries[first+i]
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
