package aggregator

import (
	"context"
	"sync/atomic"

	"github.com/viewcount/viewcount/dedup"
)

// round is hits that are claimed together.
type round struct {
	batch *batch
	rows  int  // how many the batch had when the round ended
	last  bool // of its batch

	entries int
	size    int64
	windows []roundWindow
	numbers map[int64]int // of the windows, by start
	recent  int
}

type roundWindow struct {
	start, finish int64
	pile
}

// entry is a hit that waits for its claim.
type entry struct {
	fingerprint dedup.Fingerprint
	marked      uint32 // its row's number, and the bit noViewer
	position    dedup.Position
}

const noViewer = 1 << 31

func (e *entry) row() uint32 { return e.marked &^ noViewer }

func (r *round) add(start, finish int64, e *entry) *entry {
	if len(r.windows) == 0 || r.windows[r.recent].start != start {
		r.recent = r.windowNumber(start, finish)
	}
	added, grown := r.windows[r.recent].add(e)
	r.size += grown
	r.entries++
	r.batch.entries++
	return added
}

func (r *round) windowNumber(start, finish int64) int {
	number, known := r.numbers[start]
	if !known {
		if r.numbers == nil {
			r.numbers = map[int64]int{}
		}
		number = len(r.windows)
		r.numbers[start] = number
		r.windows = append(r.windows, roundWindow{start: start, finish: finish})
		r.batch.windows++
	}
	return number
}

// unclaimed is the memory of the entries that the reader has handed on and the claimer has not yet reached.
// The reader fills the next round with what the claimer frees, so that one round may take most of what two would.
type unclaimed struct {
	size  atomic.Int64
	freed chan struct{} // with room for one
}

func (u *unclaimed) free(size int64) {
	u.size.Add(-size)
	select {
	case u.freed <- struct{}{}:
	default:
	}
}

func (u *unclaimed) awaitAtMost(ctx context.Context, size int64) error {
	for u.size.Load() > max(size, 0) {
		select {
		case <-u.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
