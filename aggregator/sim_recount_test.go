package aggregator

import (
	"maps"
	"math"
	"slices"

	"github.com/viewcount/viewcount/internal/rules"
)

// The naive recount. It knows which records a flush has covered, and nothing that the worker made of them.
// Since it keeps a set of records, neither reading one twice nor the order of reading can sway it.

type outcome int

const (
	asHit outcome = iota + 1
	asBot
	asPassed
	asReject
)

type verdict struct {
	outcome outcome
	view    view
	late    bool
}

// tally takes a hit for a repeat.
func (v verdict) tally(l *logged) Tally {
	tally := [...]Tally{asHit: {Repeats: 1}, asBot: {Bots: 1}, asPassed: {Passed: 1}, asReject: {Rejects: 1}}[v.outcome]
	if l.Viewer == "" {
		tally.NoViewer = tally.Repeats
	}
	return tally
}

// view is equal for two events if one repeats the other.
type view struct {
	cell
	who string // empty if every event is a view
}

func windowSpan(r rules.Rules) int64 {
	switch r.Window {
	case rules.Forever:
		return math.MaxInt64
	case rules.Off:
		return 24 * 3600
	}
	return int64(r.Window)
}

func viewOf(e ModelEvent, r rules.Rules) view {
	v := view{cell: cell{e.Kind, e.Item, e.Time - e.Time%windowSpan(r)}}
	if e.Viewer != "" && r.Window != rules.Off {
		v.who = e.Viewer
	} else {
		v.who = e.ID
	}
	return v
}

func (t *tables) verdictOn(l *logged) verdict {
	v := viewOf(l.ModelEvent, t.Rules)
	switch {
	case l.Flaw == Tombstone:
		return verdict{outcome: asPassed}
	case l.Flaw == Garbled, l.Flaw == Misnamed && !slices.Contains(t.Rules.Fields.Item, MisnamedField):
		return verdict{outcome: asReject}
	case l.Flaw == Crawled && t.Rules.Bots == rules.DropBots:
		return verdict{outcome: asBot}
	case l.Time < t.ClosedBefore:
		return verdict{outcome: asReject}
	case slices.ContainsFunc(t.Erasures, l.isErasedBy):
		return verdict{outcome: asPassed}
	case v.who != "" && t.windows[v.start].Closed:
		return verdict{outcome: asReject, late: true}
	}
	return verdict{outcome: asHit, view: v}
}

func (l *logged) isErasedBy(e Erasure) bool {
	return l.Kind == e.Kind && l.Item == e.Item && e.Start <= l.Time && l.Time < e.Finish &&
		int(l.partition) < len(e.Ends) && l.Offset < e.Ends[l.partition]
}

// witness gives a verdict to the records that a flush is about to settle.
func (p *process) witness(flush *Flush) {
	t := p.db.tables
	p.flushed = nil
	for _, progress := range flush.Progress {
		p.flushed = append(p.flushed, progress.Checkpoint)
		settle := func(end int64, wanted func(*logged) bool) func(*logged) bool {
			return func(l *logged) bool {
				covered := l.partition == progress.Partition && l.Offset < end
				if covered && !l.Marker && wanted(l) {
					t.verdicts[l] = p.allowLate(t.verdictOn(l), l, flush)
				}
				return covered
			}
		}
		p.readLive = slices.DeleteFunc(p.readLive, settle(progress.Next, func(*logged) bool { return true }))
		p.again = slices.DeleteFunc(p.again, settle(progress.ReadAgainTo, func(l *logged) bool {
			at := t.rangeOf(l.partition, l.Offset)
			return at >= 0 && t.unsettled[at].pending
		}))
	}
	p.noteIf(slices.ContainsFunc(flush.Rejects, func(r *Reject) bool { return r.Reason == ReasonWindowClosed }), lateRejected)
}

// allowLate lets a session go on taking a window for closed after a restore has opened it again.
func (w *world) allowLate(v verdict, l *logged, flush *Flush) verdict {
	if v.outcome == asHit && w.everClosed[v.view.start] && slices.ContainsFunc(flush.Rejects, func(r *Reject) bool {
		return r.Reason == ReasonWindowClosed && r.Partition == l.partition && r.First <= l.Offset && l.Offset <= r.Last
	}) {
		return verdict{outcome: asReject, late: true}
	}
	return v
}

// recount returns the tally and the counts that the verdicts give, with views by the longest window there has been.
// An excused view may be missing: the record that claimed it may be one that Kafka dropped, or whose window closed, before its flush.
func (w *world) recount(t *tables) (tally Tally, hits, views, excused map[cell]int64) {
	hits, views, excused = map[cell]int64{}, map[cell]int64{}, map[cell]int64{}
	seen, orphaned := map[view]bool{}, w.orphanedViews(t)
	for l, v := range t.verdicts {
		if tally = tally.plus(v.tally(l)); v.outcome != asHit {
			continue
		}
		hits[cell{l.Kind, l.Item, l.Time - l.Time%3600}]++
		if grain := (cell{l.Kind, l.Item, l.Time - l.Time%w.longestWindow}); v.view.who == "" || !seen[v.view] {
			seen[v.view] = true
			views[grain]++
			if v.view.who != "" && orphaned[v.view] {
				excused[grain]++
			}
		}
	}
	return tally, hits, views, excused
}

func (w *world) orphanedViews(t *tables) map[view]bool {
	orphaned := map[view]bool{}
	for _, l := range slices.AppendSeq(slices.Clone(w.topic.dropped), maps.Keys(t.verdicts)) {
		if v := t.verdicts[l]; v.late || l.Time < t.ClosedBefore && v.outcome != asHit || l.dropped && l.delivered && v.outcome != asHit {
			for _, r := range w.everyRules {
				orphaned[viewOf(l.ModelEvent, r)] = true
			}
		}
	}
	return orphaned
}

// compare fails unless the counter equals the recount. It is for when all is read.
func (w *world) compare(t *tables) {
	want, hits, views, excused := w.recount(t)
	var got Tally
	for _, row := range t.checkpoints {
		got = got.plus(row.tally)
	}
	want = want.plus(t.erased)
	for hour, counted := range t.hourly {
		hits[hour] -= counted.hits
		views[cell{hour.kind, hour.item, hour.start - hour.start%w.longestWindow}] -= counted.views
		want = want.plus(Tally{Views: counted.views, Repeats: -counted.views})
	}
	for hour, missing := range hits {
		if missing != 0 {
			w.fail("%v has %d hits too few", hour, missing)
		}
	}
	for grain, missing := range views {
		if w.noteIf(missing > 0, viewExcused); missing < 0 || missing > excused[grain] {
			w.fail("%v has %d views too few", grain, missing)
		}
	}
	if got != want {
		w.fail("the tallies are %+v, and should be %+v", got, want)
	}
	w.checkLog(t)
}

// checkLog fails unless every record in the log was judged or skipped, and the rejected ones are those listed.
func (w *world) checkLog(t *tables) {
	for _, p := range w.topic.partitions {
		for _, l := range p.records {
			if l.Marker || l.aborted {
				continue
			}
			at := t.rangeOf(l.partition, l.Offset)
			skipped, rejected := at >= 0 && !t.unsettled[at].Rejected, at >= 0 && t.unsettled[at].Rejected
			if judged := t.verdicts[l].outcome; skipped != (judged == 0) || rejected != (judged == asReject) {
				w.fail("record %d:%d has outcome %d, but skipped is %v and rejected %v", l.partition, l.Offset, judged, skipped, rejected)
			}
		}
	}
}
