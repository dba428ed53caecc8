package aggregator

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/viewcount/viewcount/dedup"
)

const (
	usualShardBits = 6
	mostShardBits  = 8
	denseWindow    = 1 << 18 // entries a round
	// worthDropping bounds the cost of dropping too early: a window goes only if
	// it took at least one claim for this many fingerprints that were loaded.
	worthDropping = 16
)

// windows is the windows that a session claims in, with the generations that it has learned.
type windows struct {
	worker       *Worker
	tenure       *tenure
	known        map[int64]*window
	batches      int64 // that the claimer has completed
	largestRound int64
}

type window struct {
	Window
	lastBatch       int64
	lastUsed        time.Time
	claimed, loaded int64
}

func newWindows(w *Worker, held *tenure) *windows {
	return &windows{worker: w, tenure: held, known: map[int64]*window{}}
}

// open returns the windows of a round, in the round's order.
func (ws *windows) open(ctx context.Context, r *round) ([]*window, error) {
	ws.largestRound = max(ws.largestRound, int64(r.entries))
	var wanted []Window
	for _, w := range r.windows {
		if ws.known[w.start] == nil {
			wanted = append(wanted, Window{Start: w.start, Finish: w.finish, ShardBits: shardBits(w, r)})
		}
	}
	if len(wanted) > 0 {
		slices.SortFunc(wanted, func(a, b Window) int { return cmp.Compare(a.Start, b.Start) })
		stored, err := ws.worker.Store.OpenWindows(ctx, ws.tenure.lease(), wanted)
		if err != nil {
			return nil, err
		}
		for _, w := range stored {
			ws.known[w.Start] = &window{Window: w}
		}
	}
	opened, now := make([]*window, len(r.windows)), ws.worker.Now()
	for i, w := range r.windows {
		opened[i] = ws.known[w.start]
		opened[i].lastBatch, opened[i].lastUsed = ws.batches, now
		opened[i].claimed += int64(w.entries)
	}
	return opened, nil
}

// shardBits gives many shards to a window that will be large, so that each loads quickly and fits the cache of Redis's
// processor. It gives few to the thin windows of a round that spans many, such as a year of unsorted history.
func shardBits(w roundWindow, r *round) uint8 {
	windows := len(r.windows)
	if r.entries/windows >= denseWindow || w.finish-w.start > 25*3600 && windows <= 4 {
		return mostShardBits
	}
	byWindows := usualShardBits - bits.Len(uint(windows/8))
	bySize := bits.Len(uint(w.entries / 4096))
	return uint8(min(max(byWindows, bySize), usualShardBits))
}

// endRound frees Redis of the windows that all partitions have left, so that a month's backlog is never there at once.
// A window with unflushed claims stays: loading it again would make them stale.
func (ws *windows) endRound(ctx context.Context, endsBatch bool) {
	if endsBatch {
		ws.batches++
	}
	flushed, rear, now := ws.tenure.flushes.Load(), ws.tenure.rear.Load(), ws.worker.Now()
	var left []int64
	for _, start := range ws.starts() {
		switch w := ws.known[start]; {
		case w.lastBatch >= flushed:
		case w.Finish < rear-eventTimeSlack && w.claimed*worthDropping >= w.loaded:
			left = append(left, w.Generations...)
			delete(ws.known, start)
		case now.Sub(w.lastUsed) > dedup.IdleTTL:
			delete(ws.known, start)
		}
	}
	ws.drop(ctx, left)
}

func (ws *windows) dropAll(ctx context.Context) {
	var all []int64
	for _, start := range ws.starts() {
		all = append(all, ws.known[start].Generations...)
	}
	ws.drop(ctx, all)
}

// drop may fail: the shards then go when their TTL ends.
func (ws *windows) drop(ctx context.Context, generations []int64) {
	if generations = slices.DeleteFunc(generations, func(g int64) bool { return g == 0 }); len(generations) == 0 {
		return
	}
	if err := ws.worker.Claims.Drop(ctx, generations); err != nil {
		slog.Debug("cannot drop shards", "error", err)
	}
}

func (ws *windows) starts() []int64 { return slices.Sorted(maps.Keys(ws.known)) }
