package aggregator

import (
	"maps"
	"slices"
)

// tables is a counter in Postgres, or a rebuild's shadow of one. Its methods follow the statements of sink/sql.
// A slice inside an element is replaced and never changed, so that backups may share it.
type tables struct {
	State       // but for Partitions and Checkpoints
	checkpoints []checkpointRow
	unsettled   []unsettledRow
	windows     map[int64]Window
	shards      map[shardID]shardRow
	hourly      map[cell]counts

	// These are not Postgres's but the recount's. They are here to be restored with the rest.
	verdicts map[*logged]verdict
	erased   Tally // an erasure takes nothing from the tallies
}

type checkpointRow struct {
	Checkpoint
	version, front int64
	tally          Tally
}

type unsettledRow struct {
	Range
	partition int32
	pending   bool
}

type shardRow struct {
	generation int64
	loaded     bool
	journal    []byte
}

type cell struct {
	kind, item string
	start      int64
}

type counts struct{ views, hits int64 }

func newTables(state State) *tables {
	return &tables{State: state, windows: map[int64]Window{}, shards: map[shardID]shardRow{}, hourly: map[cell]counts{}, verdicts: map[*logged]verdict{}}
}

func (t *tables) clone() *tables {
	c := *t
	c.checkpoints, c.unsettled, c.Erasures = slices.Clone(t.checkpoints), slices.Clone(t.unsettled), slices.Clone(t.Erasures)
	c.windows, c.shards, c.hourly, c.verdicts = maps.Clone(t.windows), maps.Clone(t.shards), maps.Clone(t.hourly), maps.Clone(t.verdicts)
	return &c
}

func (t *tables) checkLease(lease Lease) error {
	for _, partition := range lease.Partitions {
		if int(partition) >= len(t.checkpoints) || !lease.Holds(t.checkpoints[partition].version) {
			return ErrFenced
		}
	}
	return nil
}

func (t *tables) fence() {
	for i := range t.checkpoints {
		t.checkpoints[i].version = 0
	}
	for id, shard := range t.shards {
		shard.loaded = false
		t.shards[id] = shard
	}
	t.Revision++
}

func (t *tables) takeOver(lease Lease) State {
	state := t.State
	state.Partitions, state.Erasures = len(t.checkpoints), slices.Clone(t.Erasures)
	for _, partition := range lease.Partitions {
		if int(partition) < len(t.checkpoints) {
			t.checkpoints[partition].version = lease.Version
			state.Checkpoints = append(state.Checkpoints, t.checkpoints[partition].Checkpoint)
		}
	}
	return state
}

func (t *tables) openWindow(wanted Window) Window {
	w, known := t.windows[wanted.Start]
	if !known {
		w, t.windows[wanted.Start] = wanted, wanted
	}
	if !w.Closed {
		w.Generations = make([]int64, 1<<w.ShardBits)
		for index := range w.Generations {
			if shard := t.shards[shardID{w.Start, index}]; shard.loaded {
				w.Generations[index] = shard.generation
			}
		}
	}
	return w
}

func (t *tables) checkFlush(flush *Flush) error {
	for _, p := range flush.Progress {
		if int(p.Partition) >= len(t.checkpoints) || t.checkpoints[p.Partition].version != flush.Lease.Version {
			return ErrFenced
		}
	}
	for _, claimed := range flush.Claimed {
		if shard := t.shards[shardID{claimed.Window, claimed.Index}]; !shard.loaded || shard.generation != claimed.Generation {
			return ErrStale
		}
	}
	return nil
}

func (t *tables) flush(flush *Flush) (rear int64) {
	for _, p := range flush.Progress {
		row := &t.checkpoints[p.Partition]
		*row = checkpointRow{p.Checkpoint, row.version + 1, p.Front, row.tally.plus(p.Tally)}
		t.split(p.Partition, p.ReadAgainTo)
		t.unsettled = slices.DeleteFunc(t.unsettled, func(u unsettledRow) bool { return u.pending && u.partition == p.Partition && u.Last < p.ReadAgainTo })
	}
	for _, claimed := range flush.Claimed {
		shard := t.shards[shardID{claimed.Window, claimed.Index}]
		shard.journal = slices.Concat(shard.journal, slices.Concat(claimed.Won...))
		t.shards[shardID{claimed.Window, claimed.Index}] = shard
	}
	for _, run := range flush.Rejects {
		t.unsettled = append(t.unsettled, unsettledRow{Range: Range{run.First, run.Last, true}, partition: run.Partition})
	}
	for delta := range flush.Deltas {
		key := cell{string(delta.Kind), string(delta.Item), delta.Hour}
		t.hourly[key] = counts{t.hourly[key].views + delta.Views, t.hourly[key].hits + delta.Hits}
	}
	rear = t.checkpoints[0].front
	for _, row := range t.checkpoints {
		rear = min(rear, row.front)
	}
	return rear
}

func (t Tally) plus(u Tally) Tally {
	return Tally{t.Views + u.Views, t.Repeats + u.Repeats, t.Bots + u.Bots, t.Passed + u.Passed, t.Rejects + u.Rejects, t.NoViewer + u.NoViewer}
}

// split makes an offset the first of its range, if it lies in one.
func (t *tables) split(partition int32, offset int64) {
	if i := t.rangeOf(partition, offset); i >= 0 && t.unsettled[i].First < offset {
		tail := t.unsettled[i]
		t.unsettled[i].Last, tail.First = offset-1, offset
		t.unsettled = append(t.unsettled, tail)
	}
}

func (t *tables) rangeOf(partition int32, offset int64) int {
	return slices.IndexFunc(t.unsettled, func(u unsettledRow) bool { return u.partition == partition && u.First <= offset && offset <= u.Last })
}

// setPending marks or unmarks the unsettled offsets of a partition from first on and below end.
func (t *tables) setPending(partition int32, first, end int64, pending bool) {
	t.split(partition, first)
	t.split(partition, end)
	for i, u := range t.unsettled {
		if u.partition == partition && u.First >= first && u.Last < end {
			t.unsettled[i].pending = pending
		}
	}
}

func (t *tables) hasPending() bool {
	return slices.ContainsFunc(t.unsettled, func(u unsettledRow) bool { return u.pending })
}

func (t *tables) repair(lease Lease, repair Repair) error {
	lease.Partitions = repair.Partitions()
	if !repair.AppliesTo(t.State) || t.checkLease(lease) != nil {
		return ErrFenced
	}
	if repair.NewTopic {
		t.leaveTopic(len(repair.Survey.Partitions))
	}
	for _, move := range repair.Truncated {
		t.rewind(repair.Survey.CheckpointAt(move.Partition, move.To))
	}
	for _, move := range repair.Expired {
		t.checkpoints[move.Partition].Checkpoint = repair.Survey.CheckpointAt(move.Partition, move.To)
	}
	for _, partition := range lease.Partitions {
		t.setPending(partition, 0, repair.Survey.Partitions[partition].Start, false)
	}
	if repair.Fences() {
		t.fence()
	}
	t.adopt(repair.Survey)
	return nil
}

func (t *tables) adopt(survey Survey) {
	if t.ClusterID = survey.ClusterID; !slices.Contains(t.TopicIDs, survey.TopicID) {
		t.TopicIDs = append(slices.Clip(t.TopicIDs), survey.TopicID)
	}
	for len(t.checkpoints) < len(survey.Partitions) {
		t.checkpoints = append(t.checkpoints, checkpointRow{Checkpoint: Checkpoint{int32(len(t.checkpoints)), -1, 0}})
	}
}

func (t *tables) leaveTopic(partitions int) {
	for partition, row := range t.checkpoints {
		t.rewind(Checkpoint{row.Partition, -1, 0})
		if partition >= partitions {
			t.checkpoints[0].tally = t.checkpoints[0].tally.plus(row.tally)
		}
	}
	t.checkpoints = t.checkpoints[:min(partitions, len(t.checkpoints))]
}

func (t *tables) rewind(to Checkpoint) {
	partition, offset := to.Partition, to.Next
	t.split(partition, offset)
	t.unsettled = slices.DeleteFunc(t.unsettled, func(u unsettledRow) bool { return u.partition == partition && u.First >= offset })
	for i, erasure := range t.Erasures {
		if int(partition) < len(erasure.Ends) {
			t.Erasures[i].Ends = slices.Clone(erasure.Ends)
			t.Erasures[i].Ends[partition] = min(erasure.Ends[partition], offset)
		}
	}
	t.checkpoints[partition].Checkpoint = to
}

func (t *tables) closeWindow(w Window) {
	w.Closed = true
	t.windows[w.Start] = w
	maps.DeleteFunc(t.shards, func(id shardID, _ shardRow) bool { return id.window == w.Start })
}
