package aggregator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// ModelTopic is a Kafka topic in memory. It implements Log.
type ModelTopic struct {
	id         int
	partitions []*modelPartition
	dropped    []*logged
}

type modelPartition struct {
	records    []*logged
	start, end int64
	epochEnds  []int64 // by past leader epoch: where the next one began
}

// logged is a record, with what a recount needs to know of it.
type logged struct {
	Record
	ModelEvent
	partition int32
	aborted   bool
	delivered bool // to some worker
	dropped   bool // by Kafka
}

// NewModelTopic returns an empty topic.
func NewModelTopic(partitions int) *ModelTopic {
	t := &ModelTopic{}
	t.Remake(partitions)
	return t
}

// Remake deletes the topic and creates it again.
func (t *ModelTopic) Remake(partitions int) {
	for _, p := range t.partitions {
		t.drop(p, func(*logged) bool { return true })
	}
	t.id, t.partitions = t.id+1, nil
	for range partitions {
		t.addPartition()
	}
}

func (t *ModelTopic) addPartition() { t.partitions = append(t.partitions, &modelPartition{}) }

// Append publishes events.
func (t *ModelTopic) Append(partition int32, events ...ModelEvent) {
	for _, event := range events {
		t.append(partition, &logged{ModelEvent: event, Record: Record{Value: event.encode(), Stamped: time.Unix(event.Time, 0)}})
	}
}

func (t *ModelTopic) append(partition int32, l *logged) {
	p := t.partitions[partition]
	l.partition, l.Offset, l.Epoch = partition, p.end, int32(len(p.epochEnds))
	p.records, p.end = append(p.records, l), p.end+1
}

// Expire moves the start of a partition's log.
func (t *ModelTopic) Expire(partition int32, start int64) {
	t.partitions[partition].start = start
	t.drop(t.partitions[partition], func(l *logged) bool { return l.Offset < start })
}

// Elect gives a partition a new leader, whose log ends at an offset.
func (t *ModelTopic) Elect(partition int32, end int64) {
	p := t.partitions[partition]
	p.end, p.epochEnds = end, append(p.epochEnds, end)
	t.drop(p, func(l *logged) bool { return l.Offset >= end })
}

func (t *ModelTopic) drop(p *modelPartition, which func(*logged) bool) {
	p.records = slices.DeleteFunc(p.records, func(l *logged) bool {
		if l.dropped = which(l); l.dropped {
			t.dropped = append(t.dropped, l)
		}
		return l.dropped
	})
}

// fork is where the log parts from one that was read up to a record of the given epoch.
func (p *modelPartition) fork(epoch int32) int64 {
	if epoch < 0 || int(epoch) >= len(p.epochEnds) {
		return p.end
	}
	return slices.Min(p.epochEnds[epoch:])
}

func (p *modelPartition) from(offset int64) []*logged {
	at, _ := slices.BinarySearchFunc(p.records, offset, func(l *logged, offset int64) int { return cmp.Compare(l.Offset, offset) })
	return p.records[at:]
}

func (t *ModelTopic) Survey(_ context.Context, checkpoints []Checkpoint) (Survey, error) {
	survey := Survey{ClusterID: "model", TopicID: strconv.Itoa(t.id)}
	for _, p := range t.partitions {
		survey.Partitions = append(survey.Partitions, Extent{Start: p.start, End: p.end, Written: p.end, Epoch: int32(len(p.epochEnds))})
	}
	for _, c := range checkpoints {
		if int(c.Partition) < len(t.partitions) {
			extent := &survey.Partitions[c.Partition]
			extent.Fork = t.partitions[c.Partition].fork(c.Epoch)
			extent.Truncated = extent.Fork < c.Next
		}
	}
	return survey, nil
}

func (t *ModelTopic) Read(topicID string, from []Checkpoint) (Reader, error) {
	return t.read(topicID, from), nil
}

func (t *ModelTopic) read(topicID string, from []Checkpoint) *modelReader {
	r := &modelReader{topic: t, topicID: topicID, amount: func() int { return 512 }, deliver: func(*logged) {}}
	for _, checkpoint := range from {
		r.cursors = append(r.cursors, &modelCursor{Checkpoint: checkpoint})
	}
	return r
}

// modelReader fetches ahead, so it may deliver what the log no longer holds.
type modelReader struct {
	topic   *ModelTopic
	topicID string
	cursors []*modelCursor
	amount  func() int // how many records the next fetch of a partition brings
	late    bool       // a fetch is delivered by the next poll
	resets  bool       // an offset below the log's start is moved without a word
	deliver func(*logged)
}

type modelCursor struct {
	Checkpoint
	paused  bool
	fetched []*logged
	chunk   Chunk
}

func (r *modelReader) Poll(_ context.Context, _ time.Duration, each func(Chunk) error) error {
	for _, c := range r.cursors {
		if c.paused {
			continue
		}
		if len(c.fetched) == 0 {
			if err := r.fetch(c); err != nil {
				return err
			}
			if r.late || len(c.fetched) == 0 {
				continue
			}
		}
		for _, l := range c.fetched {
			c.chunk.Records, l.delivered = append(c.chunk.Records, l.Record), true
			r.deliver(l)
		}
		c.fetched = nil
		if err := each(c.chunk); err != nil {
			return err
		}
	}
	return nil
}

func (r *modelReader) fetch(c *modelCursor) error {
	amount := r.amount()
	if amount == 0 {
		return nil
	}
	if r.topicID != strconv.Itoa(r.topic.id) {
		return fmt.Errorf("%w: it has another ID", ErrLogChanged)
	}
	p := r.topic.partitions[c.Partition]
	if p.fork(c.Epoch) < c.Next || c.Next < p.start && !r.resets {
		return fmt.Errorf("%w: offset out of range", ErrLogChanged)
	}
	c.chunk = Chunk{Partition: c.Partition, Start: p.start, End: p.end}
	for _, l := range p.from(c.Next) {
		if !l.aborted && len(c.fetched) < amount {
			c.fetched, c.Next, c.Epoch = append(c.fetched, l), l.Offset+1, l.Epoch
		} else if !l.aborted {
			break
		}
	}
	return nil
}

// idle tells that a poll would bring nothing.
func (r *modelReader) idle() bool {
	return r.topicID == strconv.Itoa(r.topic.id) && !slices.ContainsFunc(r.cursors, func(c *modelCursor) bool {
		return !c.paused && (len(c.fetched) > 0 || c.Next < r.topic.partitions[c.Partition].end)
	})
}

func (r *modelReader) cursor(partition int32) *modelCursor {
	return r.cursors[slices.IndexFunc(r.cursors, func(c *modelCursor) bool { return c.Partition == partition })]
}

func (r *modelReader) Seek(partition int32, offset int64) {
	c := r.cursor(partition)
	c.Next, c.Epoch, c.fetched = offset, -1, nil
}

func (r *modelReader) Pause(partition int32, paused bool) { r.cursor(partition).paused = paused }

func (r *modelReader) Close() {}

func (t *ModelTopic) Compacted(context.Context) (bool, error) { return false, nil }
