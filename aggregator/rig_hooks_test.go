package aggregator_test

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
)

var errInjected = errors.New("an injected failure")

// hook runs once, the next time that its place is reached.
type hook func() error

func (h *hook) fire() error {
	run := *h
	if *h = nil; run == nil {
		return nil
	}
	return run()
}

func fail() error { return errInjected }

// hookedStore gives each window one shard, so that all its views meet.
type hookedStore struct {
	aggregator.Store
	usualShards bool
	beforeFlush hook
	inFlush     hook // once the checkpoints and generations are locked
}

func (s *hookedStore) OpenWindows(ctx context.Context, lease aggregator.Lease, wanted []aggregator.Window) ([]aggregator.Window, error) {
	for i := 0; i < len(wanted) && !s.usualShards; i++ {
		wanted[i].ShardBits = 0
	}
	return s.Store.OpenWindows(ctx, lease, wanted)
}

func (s *hookedStore) Flush(ctx context.Context, flush *aggregator.Flush) (int64, error) {
	if err := s.beforeFlush.fire(); err != nil {
		return 0, err
	}
	deltas := flush.Deltas
	flush.Deltas = func(yield func(aggregator.Delta) bool) {
		if s.inFlush.fire() == nil {
			deltas(yield)
		}
	}
	return s.Store.Flush(ctx, flush)
}

type hookedClaims struct {
	*dedup.Redis
	padded     bool
	afterClaim hook
	beforeSeal hook
	afterSeal  hook
	sealed     []int64
}

func (c *hookedClaims) Claim(ctx context.Context, bundles []*dedup.Bundle) error {
	for _, bundle := range bundles {
		if c.padded {
			own := bundle.Claims
			bundle.Claims = slices.Concat(own, strangers(600))
			defer func() { bundle.Claims = own[:copy(own, bundle.Claims)] }()
		}
	}
	return errors.Join(c.Redis.Claim(ctx, bundles), c.afterClaim.fire())
}

func strangers(n int) []dedup.Claim {
	claims := make([]dedup.Claim, n)
	for i := range claims {
		rand.Read(claims[i].Fingerprint[:])
	}
	return claims
}

func (c *hookedClaims) Seal(ctx context.Context, sizes map[int64]int64) error {
	for generation := range sizes {
		c.sealed = append(c.sealed, generation)
	}
	if err := c.beforeSeal.fire(); err != nil {
		return err
	}
	return errors.Join(c.Redis.Seal(ctx, sizes), c.afterSeal.fire())
}

// watchedLog keeps the readers that a worker opens: that of the pending ranges, if any, and then the live one.
type watchedLog struct {
	aggregator.Log
	readers []*watchedReader
}

type watchedReader struct {
	aggregator.Reader
	records int
	stalled bool
}

func (l *watchedLog) Read(topicID string, from []aggregator.Checkpoint) (aggregator.Reader, error) {
	reader, err := l.Log.Read(topicID, from)
	l.readers = append(l.readers, &watchedReader{Reader: reader})
	return l.readers[len(l.readers)-1], err
}

func (r *watchedReader) Poll(ctx context.Context, wait time.Duration, each func(aggregator.Chunk) error) error {
	if r.stalled || ctx.Err() != nil {
		return ctx.Err()
	}
	return r.Reader.Poll(ctx, wait, func(chunk aggregator.Chunk) error {
		r.records += len(chunk.Records)
		return each(chunk)
	})
}

func (r *rig) openWatched(partitions ...int32) (session, []*watchedReader) {
	w, log := r.worker(), &watchedLog{Log: r.topic}
	w.Log = log
	s := r.openWith(w, partitions...)
	return s, log.readers
}
