package aggregator

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"
)

const surveyEvery = 2 * time.Second

// Flush is a batch, ready to be stored. Its lists are sorted, so that concurrent flushes lock in one order.
type Flush struct {
	Lease    Lease // the checkpoints must have exactly this version, and get the next
	Progress []Progress
	Claimed  []*Claimed // each shard must still have its generation
	Deltas   iter.Seq[Delta]
	Rejects  []*Reject
	Activity []*Activity
	// KeptBefore is set if a recount has left alone a record that its rules put after its start, though before this.
	KeptBefore int64
}

// Delta is what a flush adds to one hour of one item.
type Delta struct {
	Item, Kind        []byte
	Hour, Views, Hits int64
}

// flusher is the last stage: Postgres first, then Kafka's offsets.
type flusher struct {
	worker   *Worker
	tenure   *tenure
	survey   Survey
	surveyed time.Time
}

func (f *flusher) flush(ctx context.Context, b *batch) error {
	began := f.worker.Now()
	flush := b.seal(f.tenure.lease())
	checkpoints := make([]Checkpoint, len(flush.Progress))
	for i := range flush.Progress {
		f.compareWithLog(&flush.Progress[i])
		checkpoints[i] = flush.Progress[i].Checkpoint
	}
	f.excuseAborted(ctx, flush.Progress)
	rear, err := f.worker.Store.Flush(ctx, flush)
	if err != nil {
		return err
	}
	f.tenure.rear.Store(rear)
	f.tenure.flushes.Add(1)
	f.worker.flushes.Add(1)
	f.worker.caution.Store(max(f.worker.caution.Load()-1, 0))
	f.worker.Observer.Flushed(flush, f.worker.Now().Sub(began))
	f.worker.Committer.Commit(ctx, checkpoints)
	if slices.ContainsFunc(flush.Progress, f.expired) {
		return ErrLogChanged
	}
	return f.resurvey(ctx, checkpoints)
}

// excuseAborted forgets the gaps unless the topic is compacted: aborted transactions leave them too.
// A worker needs no right to ask.
func (f *flusher) excuseAborted(ctx context.Context, progress []Progress) {
	if !slices.ContainsFunc(progress, func(p Progress) bool { return p.Compacted.Offsets > 0 }) {
		return
	}
	if compacted, _ := f.worker.Log.Compacted(ctx); !compacted {
		for i := range progress {
			progress[i].Compacted = Gaps{}
		}
	}
}

// expired tells that a quiet partition's checkpoint lies below the log. A client that has moved
// its offset without a word shows that only with the next record, which may never come.
func (f *flusher) expired(p Progress) bool {
	return p.Tally == Tally{} && int(p.Partition) < len(f.survey.Partitions) && p.Next < f.survey.Partitions[p.Partition].Start
}

func (f *flusher) compareWithLog(p *Progress) {
	if int(p.Partition) < len(f.survey.Partitions) {
		extent := f.survey.Partitions[p.Partition]
		p.End = max(p.End, extent.End)
		p.CaughtUp = !extent.Offline && p.Next >= extent.End
	}
	p.End = max(p.End, p.Next)
}

// resurvey tells a quiet topic from one that is out of reach, truncated or made anew. A reader cannot.
func (f *flusher) resurvey(ctx context.Context, checkpoints []Checkpoint) error {
	// Any flush of a recount may be its last, and it has no live stream to notice a truncation.
	if !f.worker.Recount && f.worker.Now().Sub(f.surveyed) < surveyEvery {
		return nil
	}
	survey, err := f.worker.Log.Survey(ctx, checkpoints)
	if err != nil {
		return err
	}
	if survey.TopicID != f.survey.TopicID || survey.truncated() {
		return ErrLogChanged
	}
	f.survey, f.surveyed = survey, f.worker.Now()
	return nil
}

// seal joins what the reader counted with what the claimer found.
func (b *batch) seal(lease Lease) *Flush {
	tallies := map[int32]*Tally{}
	for i := range b.progress {
		p := &b.progress[i]
		tallies[p.Partition] = &p.Tally
		if int(p.Partition) < len(b.verdicts.views) {
			p.Tally.Views += b.verdicts.views[p.Partition]
			p.Tally.Repeats -= b.verdicts.views[p.Partition]
		}
	}
	b.rejectLate(tallies)
	return &Flush{
		Lease:      lease,
		Progress:   b.progress,
		Claimed:    slices.SortedFunc(maps.Values(b.verdicts.journal), func(a, b *Claimed) int { return compareShards(a.Shard, b.Shard) }),
		Deltas:     b.deltas(),
		Rejects:    b.rejects,
		KeptBefore: b.keptBefore,
		Activity: slices.SortedFunc(maps.Values(b.activity), func(a, b *Activity) int {
			return cmp.Or(cmp.Compare(a.Hour, b.Hour), cmp.Compare(a.Partition, b.Partition))
		}),
	}
}

// rejectLate takes back the hits whose windows had closed.
func (b *batch) rejectLate(tallies map[int32]*Tally) {
	slices.SortFunc(b.verdicts.late, func(x, y entry) int { return cmp.Compare(x.position, y.position) })
	var run *Reject
	for _, e := range b.verdicts.late {
		partition, offset := e.position.Partition(), e.position.Offset()
		b.rows.rows[e.row()].hits--
		tallies[partition].Repeats--
		tallies[partition].Rejects++
		if e.marked&noViewer != 0 {
			tallies[partition].NoViewer--
		}
		if run == nil || run.Partition != partition || run.Last != offset-1 {
			run = &Reject{Partition: partition, First: offset, Reason: ReasonWindowClosed}
			b.rejects = append(b.rejects, run)
		}
		run.Last = offset
		run.Records++
	}
}

// deltas leaves the batch without its rows, whose memory the sorted copy needs.
func (b *batch) deltas() iter.Seq[Delta] {
	for number, wins := range b.verdicts.wins {
		b.rows.rows[number].views += wins
	}
	sorted := b.rows.sorted()
	b.rows, b.verdicts.wins = rows{}, nil
	return func(yield func(Delta) bool) {
		for i := range sorted.rows {
			r := &sorted.rows[i]
			if r.hits > 0 && !yield(Delta{sorted.item(r), sorted.kind(r), r.hour, int64(r.views), int64(r.hits)}) {
				return
			}
		}
	}
}
