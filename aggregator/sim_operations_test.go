package aggregator

import (
	"maps"
	"math"
	"slices"
)

const startedLate happening = "--start-from"

var operations = []mishap{
	{"rules add", (*world).addRule},
	{"replay", (*world).replay},
	{"erase", (*world).erase},
	{"import", (*world).importTotals},
	{"rebuild", (*world).startRebuild},
}

// createCounter may skip the start of each partition.
func (w *world) createCounter() {
	w.live = &database{tables: newTables(State{Rules: w.newRules()})}
	if w.oneIn(2) {
		return
	}
	w.note(startedLate)
	w.live.adopt(w.survey())
	for partition, p := range w.topic.partitions {
		if len(p.records) > 0 {
			start := pick(&w.scheduler, p.records...).Offset + 1
			w.live.checkpoints[partition].Checkpoint = w.survey().CheckpointAt(int32(partition), start)
			w.live.unsettled = append(w.live.unsettled, unsettledRow{Range: Range{Last: start - 1}, partition: int32(partition)})
		}
	}
}

// fenced makes a change as sink's function of that name does, if the counter is free and fits the log.
func (w *world) fenced(change func(t *tables)) bool {
	if !w.live.unlocked() || !w.fitsLog(w.live.tables) {
		return false
	}
	change(w.live.tables)
	w.live.fence()
	return true
}

func (w *world) fitsLog(t *tables) bool {
	survey := w.survey()
	return len(t.checkpoints) == len(survey.Partitions) && !t.readsAnotherTopic(survey) &&
		!slices.ContainsFunc(t.checkpoints, func(c checkpointRow) bool { return w.topic.partitions[c.Partition].fork(c.Epoch) < c.Next })
}

func (w *world) addRule() bool {
	added, changed, err := w.live.Rules.AddItemField(MisnamedField)
	return err == nil && changed && w.fenced(func(t *tables) { t.Rules = added })
}

func (w *world) replay() bool {
	return w.fenced(func(t *tables) {
		for partition, p := range w.topic.partitions {
			t.setPending(int32(partition), pick(&w.scheduler, p.start, p.start+w.Int64N(p.end-p.start+1)), math.MaxInt64, true)
		}
	})
}

func (w *world) replayAll() bool {
	return w.fenced(func(t *tables) {
		for partition, p := range w.topic.partitions {
			t.setPending(int32(partition), p.start, math.MaxInt64, true)
		}
	})
}

// erase takes out a whole item, or whole windows and hours of it.
func (w *world) erase() bool {
	erasure := Erasure{ID: int64(len(w.live.Erasures) + 1), Kind: "page", Item: pick(&w.scheduler, simItems...), Finish: math.MaxInt64}
	if w.longestWindow <= 3600 && w.oneIn(2) {
		erasure.Start = w.eventTime - w.eventTime%3600 - 3600*w.Int64N(2)
		erasure.Finish = erasure.Start + 3600
	}
	for _, p := range w.topic.partitions {
		erasure.Ends = append(erasure.Ends, p.end)
	}
	covers := func(kind, item string, time int64) bool {
		return kind == erasure.Kind && item == erasure.Item && erasure.Start <= time && time < erasure.Finish
	}
	return w.fenced(func(t *tables) {
		t.Erasures = append(t.Erasures, erasure)
		maps.DeleteFunc(t.hourly, func(hour cell, counted counts) bool {
			if covers(hour.kind, hour.item, hour.start) {
				t.erased = t.erased.plus(Tally{Views: counted.views, Repeats: -counted.views})
				return true
			}
			return false
		})
		for l, v := range t.verdicts {
			if v.outcome == asHit && covers(l.Kind, l.Item, l.Time) {
				t.erased = t.erased.plus(v.tally(l)).plus(Tally{Passed: -1})
				t.verdicts[l] = verdict{outcome: asPassed}
			}
		}
	})
}

// importTotals is only a new revision to the workers. What it does to totals is SQL, and tested on Postgres.
func (w *world) importTotals() bool {
	if w.live.unlocked() {
		w.live.Revision++
	}
	return w.live.unlocked()
}
