package aggregator

import (
	"errors"
	"maps"
	"slices"

	"github.com/viewcount/viewcount/internal/rules"
)

const (
	rebuiltWhole   happening = "a whole rebuild swapped in"
	rebuiltSince   happening = "a rebuild --since swapped in"
	rebuildResumed happening = "a killed rebuild resumed"
	recountLost    happening = "a rebuild lost its records"
)

// rebuild follows sink/shadow.go and sink/swap.go. The reading is done by a real worker with Recount set.
type rebuild struct {
	*world
	shadow *database
	base   *tables // a restore puts others in their place
	starts []int64
}

func (w *world) startRebuild() bool {
	live := w.live.tables
	if w.rebuilding || w.compacted || live.hasPending() || !w.fitsLog(live) {
		return false
	}
	state := live.State
	state.ClosedBefore = 0
	if w.oneIn(2) {
		state.Rules = w.newRules()
	}
	if grain := max(windowSpan(live.Rules), windowSpan(state.Rules), 3600); w.oneIn(2) {
		state.ClosedBefore = (w.eventTime - w.Int64N(7200)) / grain * grain
	}
	if state.ClosedBefore != 0 {
		state.KeptRules = new(live.Rules)
	}
	if !live.isIntactSince(state.ClosedBefore) {
		return false
	}
	r := &rebuild{world: w, shadow: &database{tables: newTables(state)}, base: live}
	for partition, p := range w.topic.partitions {
		r.starts = append(r.starts, min(p.offsetAt(state.ClosedBefore-3600), live.checkpoints[partition].Next))
	}
	w.rebuilding = true
	w.after(1, r.run)
	return true
}

func (t *tables) isIntactSince(since int64) bool {
	for l, v := range t.verdicts {
		if v.outcome == asHit && l.dropped && l.Time >= since {
			return false
		}
	}
	return since == 0 || since >= t.ClosedBefore
}

func (p *modelPartition) offsetAt(time int64) int64 {
	if at := slices.IndexFunc(p.records, func(l *logged) bool { return l.Time >= time }); at >= 0 {
		return p.records[at].Offset
	}
	return p.end
}

func (r *rebuild) run() {
	defer func() { r.rebuilding, r.live.held = false, false }()
	for range 2 {
		if !r.catchUp() {
			return
		}
	}
	r.live.held = true
	r.await(func() bool { return len(r.live.loads) == 0 })
	if r.catchUp() && !r.compacted {
		r.swap()
	}
}

func (r *rebuild) current() bool {
	return r.live.tables == r.base && r.base.Revision == r.shadow.Revision
}

func (r *rebuild) catchUp() bool {
	for r.current() {
		partitions := r.extend()
		if !r.shadow.hasPending() {
			return true
		}
		p := r.start(r.shadow, partitions)
		r.await(func() bool { return p.ended || !r.current() })
		p.kill()
		switch {
		case errors.Is(p.err, ErrRecountLost):
			r.note(recountLost)
			return false
		case p.ended && p.err == nil:
			if r.shadow.hasPending() {
				r.fail("a recount has ended with ranges pending")
			}
			return r.current()
		}
		if !r.fitsLog(r.base) { // the command looks at the log before it resumes
			return false
		}
		r.noteIf(r.current(), rebuildResumed)
	}
	return false
}

// extend marks as pending what the live counter has read since the last time, but for what it skipped.
func (r *rebuild) extend() (partitions []int32) {
	for partition, live := range r.base.checkpoints {
		if partition == len(r.starts) {
			r.starts = append(r.starts, 0)
		}
		if partition == len(r.shadow.checkpoints) {
			r.shadow.checkpoints = append(r.shadow.checkpoints, checkpointRow{Checkpoint: Checkpoint{Next: r.starts[partition]}})
		}
		row := &r.shadow.checkpoints[partition]
		for first := row.Next; first < live.Next; {
			stretch, skipped := r.base.stretchAt(live.Partition, first, live.Next)
			if stretch.Rejected = stretch.Rejected && r.shadow.ClosedBefore != 0; !skipped {
				r.shadow.unsettled = append(r.shadow.unsettled, unsettledRow{stretch, live.Partition, true})
			}
			first = stretch.Last + 1
		}
		row.Checkpoint, row.version = live.Checkpoint, 0
		partitions = append(partitions, live.Partition)
	}
	return partitions
}

// stretchAt is the offsets from first on and below end that have all fared alike.
func (t *tables) stretchAt(partition int32, first, end int64) (_ Range, skipped bool) {
	if at := t.rangeOf(partition, first); at >= 0 {
		u := t.unsettled[at]
		return Range{first, min(u.Last, end-1), u.Rejected}, !u.Rejected
	}
	for _, u := range t.unsettled {
		if u.partition == partition && u.First > first {
			end = min(end, u.First)
		}
	}
	return Range{First: first, Last: end - 1}, false
}

func (r *rebuild) swap() {
	live, shadow, since := r.base, r.shadow.tables, r.shadow.ClosedBefore
	r.swapVerdicts(since)
	var replaced int64
	for hour, counted := range live.hourly {
		if hour.start >= since {
			replaced += counted.views
			delete(live.hourly, hour)
		}
	}
	maps.Copy(live.hourly, shadow.hourly)
	live.checkpoints[0].tally = live.checkpoints[0].tally.plus(Tally{Views: -replaced, Repeats: replaced})
	for partition, start := range r.starts {
		if since == 0 {
			live.checkpoints[partition].tally = Tally{}
		}
		live.checkpoints[partition].tally = live.checkpoints[partition].tally.plus(shadow.checkpoints[partition].tally)
		live.split(int32(partition), start)
	}
	live.unsettled = slices.DeleteFunc(live.unsettled, func(u unsettledRow) bool { return u.Rejected && u.First >= r.starts[u.partition] })
	live.unsettled = append(live.unsettled, shadow.unsettled...)
	r.swapWindows(shadow.Rules, since)
	live.fence()
	r.noteIf(since == 0, rebuiltWhole)
	r.noteIf(since != 0, rebuiltSince)
}

func (r *rebuild) swapWindows(changed rules.Rules, since int64) {
	live := r.base
	if !live.Rules.Equal(changed) || since == 0 {
		live.Rules, live.ClosedBefore, since = changed, since, 0
	}
	maps.DeleteFunc(live.windows, func(start int64, _ Window) bool { return start >= since })
	maps.DeleteFunc(live.shards, func(id shardID, _ shardRow) bool { return id.window >= since })
	maps.Copy(live.windows, r.shadow.windows)
	maps.Copy(live.shards, r.shadow.shards)
}

func (r *rebuild) swapVerdicts(since int64) {
	live := r.base
	for l, old := range live.verdicts {
		if old.outcome == asHit && l.Time >= since && r.shadow.verdicts[l].outcome == 0 {
			r.fail("the rebuild has left out record %d:%d", l.partition, l.Offset)
		}
	}
	if since == 0 {
		live.verdicts, live.erased = r.shadow.verdicts, Tally{}
		return
	}
	for l, v := range r.shadow.verdicts {
		if l.Time >= since || live.verdicts[l].outcome == asReject {
			live.verdicts[l] = v
		}
	}
}
