package aggregator

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// eventTimeSlack is how far out of order events usually are, in seconds.
	eventTimeSlack = 300
	// maxLead is how many records, over all partitions, may be read ahead of the slowest one's event time.
	maxLead = 1 << 20
)

// stream reads some partitions forwards, at about the same pace in event time.
// Otherwise the quiet partitions of a long backlog would race ahead, and keep all its windows in Redis.
type stream struct {
	Reader
	cursors map[int32]*cursor
	ordered []*cursor
}

// cursor is a stream's place in one partition.
type cursor struct {
	*partition
	next, end int64
	front     int64 // the event time of the last hit, or 0
	lead      int   // records read since it got ahead
	paused    bool
	ranges    []Range // what is left to read, if the stream reads pending ranges

	run  *Reject   // open while every record since has been rejected
	hour *Activity // of the last hit
}

func (c *cursor) lags() bool { return c != nil && c.next < c.end }

func (r *reader) openStream(topicID string, cursors []*cursor, from []Checkpoint) (*stream, error) {
	reader, err := r.worker.Log.Read(topicID, from)
	if err != nil {
		return nil, err
	}
	s := &stream{Reader: reader, cursors: map[int32]*cursor{}, ordered: cursors}
	for _, cursor := range cursors {
		s.cursors[cursor.Partition] = cursor
	}
	return s, nil
}

func (r *reader) openLive(survey Survey) (*stream, error) {
	var cursors []*cursor
	var from []Checkpoint
	for _, partition := range r.owned {
		partition.live = &cursor{partition: partition, next: partition.Next}
		if int(partition.Partition) < len(survey.Partitions) {
			partition.live.end = survey.Partitions[partition.Partition].End
		}
		cursors, from = append(cursors, partition.live), append(from, partition.Checkpoint)
	}
	return r.openStream(survey.TopicID, cursors, from)
}

func (r *reader) pollLive(ctx context.Context, wait time.Duration) error {
	if r.live == nil {
		return nil
	}
	return r.poll(ctx, r.live, wait, func(c *cursor, chunk Chunk) error {
		for i := range chunk.Records {
			if offset := chunk.Records[i].Offset; offset > c.next {
				c.Compacted.add(c.next, offset)
			}
			r.judge.record(r.round, c, &chunk.Records[i], false)
			c.next = chunk.Records[i].Offset + 1
		}
		last := &chunk.Records[len(chunk.Records)-1]
		c.end, c.Next, c.Epoch, c.Stamped = chunk.End, c.next, last.Epoch, last.Stamped
		return nil
	})
}

func (r *reader) poll(ctx context.Context, s *stream, wait time.Duration, take func(*cursor, Chunk) error) error {
	err := s.Poll(ctx, wait, func(chunk Chunk) error {
		c := s.cursors[chunk.Partition]
		if c.finished() {
			return nil
		}
		// A client may move an offset that is out of range without a word.
		if first := chunk.Records[0].Offset; first < c.next || first > c.next && chunk.Start > c.next {
			return fmt.Errorf("%w: partition %d went from offset %d to %d", ErrLogChanged, chunk.Partition, c.next, first)
		}
		c.lead += len(chunk.Records)
		r.round.batch.moved, r.lastRecord = true, r.worker.Now()
		defer r.judge.hits.settle(r.round)
		return take(c, chunk)
	})
	s.pace(r.worker.Now().Sub(r.lastRecord) >= maxWait)
	return err
}

// pace pauses the partitions that are well ahead. If the slowest gives nothing, the others go on without it.
func (s *stream) pace(starved bool) {
	slowest := int64(math.MaxInt64 - eventTimeSlack)
	for _, c := range s.ordered {
		if starved {
			c.front = 0
		} else if c.lags() && c.front != 0 {
			slowest = min(slowest, c.front)
		}
	}
	for _, c := range s.ordered {
		if c.front <= slowest+eventTimeSlack || !c.lags() {
			c.lead = 0
		}
		if pause := c.lead > max(maxLead/len(s.ordered), 1<<14) || c.finished(); pause != c.paused {
			c.paused = pause
			s.Pause(c.Partition, pause)
		}
	}
}

func (s *stream) lags() bool { return slices.ContainsFunc(s.ordered, (*cursor).lags) }

func (s *stream) close() {
	if s != nil {
		s.Close()
	}
}
