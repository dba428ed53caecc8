package aggregator_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
)

func viewBy(viewer int, at int64) aggregator.ModelEvent {
	return aggregator.ModelEvent{Item: "it", Viewer: strconv.Itoa(viewer), Time: at}
}

func TestARoundTooLargeForOneCallToRedis(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	const hits, shift = aggregator.GroupSize + 20_000, 1000
	for i := range hits {
		r.topic.Append(int32(i%2), viewBy(i/2+i%2*shift, noon))
	}
	r.open(1).claim() // so that a view's holder and its first record lie in different calls
	const views = hits/2 + shift
	r.expect(views, hits)
	r.evict()
	r.topic.Append(0, viewBy(0, noon), viewBy(views-1, noon), viewBy(views, noon))
	r.expect(views+1, hits+3)
}

func TestARoundWithMoreShardsThanOneLoadTakes(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	const windows = aggregator.ShardsPerLoad + 100
	for pass := range int64(2) {
		for hour := range int64(windows) {
			r.topic.Append(int32(pass), viewBy(1, noon-3600*(hour*7%windows)))
		}
		w := r.worker()
		w.store.usualShards = true
		r.openWith(w, 0, 1).count()
		r.evict()
	}
	r.expect(windows, 2*windows)
}

// A fetch brings as many records of a quiet partition as of a busy one, and so several times the hours.
func TestAMonthOfSkewedBacklogKeepsLittleInRedis(t *testing.T) {
	const partitions, busy, quiet, month = 64, 240_000, 100_000, 30 * 24 * 3600
	r := newRig(t)
	r.topic = aggregator.NewModelTopic(partitions)
	r.create(make([]int64, partitions)...)
	for partition, events := range []int{busy, quiet} {
		for i := range events {
			r.topic.Append(int32(partition), viewBy(2*i+partition, noon-month+int64(i*month/events)))
		}
	}
	w := r.worker()
	held := &heldClaims{Claims: w.claims, sizes: map[int64]int{}}
	w.Claims, w.Memory = held, 400<<10
	all := make([]int32, partitions)
	for i := range all {
		all[i] = int32(i)
	}
	stop, done := make(chan struct{}), make(chan error)
	go func() { done <- w.Count(r.ctx, all, stop) }()
	require.Eventually(t, func() bool { return held.claimed.Load() > busy+quiet-5000 }, 2*time.Minute, 10*time.Millisecond)
	close(stop)
	require.NoError(t, <-done)

	t.Logf("at most %d claims in %d windows", held.mostClaims, held.mostShards)
	require.Less(t, held.mostClaims, (busy+quiet)/8)
	require.Less(t, held.mostShards, month/3600/4)
	r.expect(busy+quiet, busy+quiet)
}

// heldClaims keeps track of what Redis holds.
type heldClaims struct {
	aggregator.Claims
	claimed                atomic.Int64
	sizes                  map[int64]int
	mostClaims, mostShards int
}

func (h *heldClaims) Claim(ctx context.Context, bundles []*dedup.Bundle) error {
	for _, bundle := range bundles {
		h.sizes[bundle.Generation] += len(bundle.Claims)
		h.claimed.Add(int64(len(bundle.Claims)))
	}
	claims := 0
	for _, size := range h.sizes {
		claims += size
	}
	h.mostClaims, h.mostShards = max(h.mostClaims, claims), max(h.mostShards, len(h.sizes))
	return h.Claims.Claim(ctx, bundles)
}

func (h *heldClaims) Drop(ctx context.Context, generations []int64) error {
	for _, generation := range generations {
		delete(h.sizes, generation)
	}
	return h.Claims.Drop(ctx, generations)
}
