package aggregator

import "github.com/viewcount/viewcount/dedup"

// batch is what one flush will store. The reader may still be filling its part
// while the claimer, a round behind, fills the verdicts.
type batch struct {
	moved    bool // some record was read
	rows     rows
	entries  int64
	windows  int64
	rejects  []*Reject
	activity map[activityKey]*Activity
	progress []Progress // set when the batch ends

	keptBefore int64

	verdicts verdicts
}

// verdicts is the claimer's part of a batch.
type verdicts struct {
	wins    []uint32 // by row
	views   []int64  // by partition
	late    []entry  // whose windows had closed
	journal map[shardID]*Claimed
}

type shardID struct {
	window int64
	index  int
}

// Claimed is a shard that a batch claimed in, and the fingerprints that won there, packed end to end.
type Claimed struct {
	Shard
	Won [][]byte
}

// Reject is a run of records that were rejected for one reason.
type Reject struct {
	Partition            int32
	First, Last, Records int64
	Reason               string
}

// Activity is where in a partition a batch's hits for an hour lie.
type Activity struct {
	Hour              int64
	Partition         int32
	Hits, First, Last int64
}

type activityKey struct {
	hour      int64
	partition int32
}

// Rough shares of memory, with what the flush adds.
const (
	rejectSize   = 160
	activitySize = 160
	windowSize   = 400
)

func newBatch(previous *batch) *batch {
	like := &rows{}
	if previous != nil && previous.rows.len() > len(previous.rows.slots)/8 {
		like = &previous.rows
	}
	return &batch{
		rows:     newRows(like),
		activity: map[activityKey]*Activity{},
		verdicts: verdicts{journal: map[shardID]*Claimed{}},
	}
}

func (b *batch) size() int64 {
	return b.rows.size() + b.entries*dedup.FingerprintSize + b.windows*windowSize +
		int64(len(b.rejects)*rejectSize+len(b.activity)*activitySize)
}

func (b *batch) reject(c *cursor, offset int64, reason string) {
	if c.run == nil || c.run.Reason != reason {
		c.run = &Reject{Partition: c.Partition, First: offset, Reason: reason}
		b.rejects = append(b.rejects, c.run)
	}
	c.run.Last = offset
	c.run.Records++
}

func (b *batch) noteActivity(c *cursor, hour, offset int64) {
	if c.hour == nil || c.hour.Hour != hour {
		key := activityKey{hour, c.Partition}
		if c.hour = b.activity[key]; c.hour == nil {
			c.hour = &Activity{Hour: hour, Partition: c.Partition, First: offset}
			b.activity[key] = c.hour
		}
	}
	c.hour.Hits++
	c.hour.First, c.hour.Last = min(c.hour.First, offset), max(c.hour.Last, offset)
}
