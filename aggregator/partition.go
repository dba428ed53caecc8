package aggregator

import (
	"math"
	"time"
)

// partition is what the reader holds for one partition.
type partition struct {
	Progress
	live, again *cursor
}

// Progress is what a flush says of one partition.
type Progress struct {
	Checkpoint
	Tally       Tally
	End         int64     // of the log, as last seen
	Stamped     time.Time // of the last record read; zero if there is none yet
	Front       int64     // the event time that the partition has reached, or 0 if that is unknown
	CaughtUp    bool
	ReadAgainTo int64 // pending offsets below this are settled
	Compacted   Gaps
}

// Gaps is the offsets that a stream has passed without a record.
type Gaps struct{ First, Last, Offsets int64 }

func (g *Gaps) add(from, to int64) {
	if g.Offsets == 0 {
		g.First = from
	}
	g.Last, g.Offsets = to-1, g.Offsets+to-from
}

// Tally counts records by outcome.
type Tally struct {
	Views, Repeats, Bots, Passed, Rejects int64
	NoViewer                              int64 // of the views and repeats
}

// Records is the sum of all outcomes.
func (t Tally) Records() int64 { return t.Views + t.Repeats + t.Bots + t.Passed + t.Rejects }

// report hands the partition's state to a batch that has ended, and starts the next tally.
func (p *partition) report(ended *batch, now time.Time) {
	p.Front = math.MaxInt64
	for _, c := range []*cursor{p.live, p.again} {
		if c.lags() {
			p.Front = min(p.Front, c.front)
		}
		if c != nil {
			c.run, c.hour = nil, nil // both belong to the batch
		}
	}
	p.Front = min(p.Front, now.Unix())
	if p.live != nil {
		p.End = p.live.end
	}
	ended.progress = append(ended.progress, p.Progress)
	p.Tally, p.ReadAgainTo, p.Compacted = Tally{}, 0, Gaps{}
}
