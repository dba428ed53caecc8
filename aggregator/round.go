package aggregator

import (
	"slices"

	"github.com/viewcount/viewcount/dedup"
)

// round is hits that are claimed together.
type round struct {
	batch *batch
	rows  int  // how many the batch had when the round ended
	last  bool // of its batch

	entries []entry
	places  []uint32 // by entry: its window's number, and later its shard's
	windows []roundWindow
	numbers map[int64]uint32 // of the windows, by start
	recent  uint32

	capacity int // the entries that the memory allows
	spare    chan<- *round
}

// entry is a hit that waits for its claim.
type entry struct {
	fingerprint dedup.Fingerprint
	marked      uint32 // its row's number, and the bit noViewer
	position    dedup.Position
}

const noViewer = 1 << 31

func (e *entry) row() uint32 { return e.marked &^ noViewer }

// entrySize is an entry's share of memory: itself, its place, and half of the claimer's order.
const entrySize = 24 + 4 + 2

type roundWindow struct {
	start, finish int64
	entries       int
}

func (r *round) add(start, finish int64, e entry) {
	if len(r.windows) == 0 || r.windows[r.recent].start != start {
		r.recent = r.windowNumber(start, finish)
	}
	r.windows[r.recent].entries++
	if len(r.entries) == cap(r.entries) {
		r.grow()
	}
	r.entries, r.places = append(r.entries, e), append(r.places, r.recent)
	r.batch.entries++
}

// grow goes in one step to the full size once a round is large, with room for the poll that fills it.
func (r *round) grow() {
	more := len(r.entries) / 8
	if len(r.entries) < r.capacity/32 {
		more = len(r.entries) + 1
	} else if len(r.entries) < r.capacity {
		more = r.capacity + r.capacity/16 - len(r.entries)
	}
	r.entries, r.places = slices.Grow(r.entries, more), slices.Grow(r.places, more)
}

func (r *round) windowNumber(start, finish int64) uint32 {
	number, known := r.numbers[start]
	if !known {
		if r.numbers == nil {
			r.numbers = map[int64]uint32{}
		}
		number = uint32(len(r.windows))
		r.numbers[start] = number
		r.windows = append(r.windows, roundWindow{start: start, finish: finish})
		r.batch.windows++
	}
	return number
}

// release hands the round's memory back to the reader.
func (r *round) release() {
	r.batch = nil
	select {
	case r.spare <- r:
	default:
	}
}

func (r *round) reset(batch *batch) *round {
	*r = round{batch: batch, entries: r.entries[:0], places: r.places[:0], capacity: r.capacity, spare: r.spare}
	return r
}
