package aggregator

import (
	"context"
	"fmt"
	"time"
)

const (
	pendingPage  = 1024
	seekDistance = 20_000 // up to here, passing over settled records is faster than a new fetch
)

// A replay or a rebuild marks ranges below the checkpoints as pending. They are read
// beside the live stream, which does not wait, and struck off by the flush that counts them.

func (w *Worker) firstPending(ctx context.Context, lease Lease, checkpoints []Checkpoint) (map[int32][]Range, error) {
	pending := map[int32][]Range{}
	for _, checkpoint := range checkpoints {
		ranges, err := w.Store.Pending(ctx, lease, checkpoint.Partition, 0, pendingPage)
		if err != nil {
			return nil, err
		}
		pending[checkpoint.Partition] = ranges
	}
	return pending, nil
}

func (r *reader) openPending(survey Survey, pending map[int32][]Range) (*stream, error) {
	var cursors []*cursor
	var from []Checkpoint
	for _, partition := range r.owned {
		if ranges := pending[partition.Partition]; len(ranges) > 0 {
			partition.again = &cursor{partition: partition, next: ranges[0].First, end: partition.Next, ranges: ranges}
			cursors = append(cursors, partition.again)
			from = append(from, Checkpoint{Partition: partition.Partition, Epoch: -1, Next: ranges[0].First})
		}
	}
	if len(cursors) == 0 {
		return nil, nil
	}
	return r.openStream(survey.TopicID, cursors, from)
}

func (r *reader) pollPending(ctx context.Context, wait time.Duration) error {
	var advanced []*cursor
	err := r.poll(ctx, r.again, wait, func(c *cursor, chunk Chunk) error {
		advanced = append(advanced, c)
		for i := 0; i < len(chunk.Records) && !c.finished(); i++ {
			if err := r.reread(ctx, c, &chunk.Records[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, c := range advanced {
		if !c.finished() && c.ranges[0].First-c.next > seekDistance {
			c.next = c.ranges[0].First
			r.again.Seek(c.Partition, c.next)
		}
	}
	if !r.again.lags() {
		r.again.close()
		r.again = nil
	}
	return nil
}

func (r *reader) reread(ctx context.Context, c *cursor, record *Record) error {
	// This stream starts with no epoch, so its client would not notice a log that was cut and has grown again.
	if c.Epoch >= 0 && record.Epoch > c.Epoch && record.Offset < c.end {
		return fmt.Errorf("%w: partition %d has another record at offset %d", ErrLogChanged, c.Partition, record.Offset)
	}
	if err := r.passRanges(ctx, c, record.Offset); err != nil || c.finished() {
		return err
	}
	if record.Offset >= c.ranges[0].First {
		r.judge.record(r.round, c, record, c.ranges[0].Rejected)
	}
	return r.passRanges(ctx, c, record.Offset+1)
}

// passRanges moves a cursor up to an offset, and leaves behind the ranges that end before it.
func (r *reader) passRanges(ctx context.Context, c *cursor, offset int64) (err error) {
	c.next, c.ReadAgainTo = offset, min(offset, c.end)
	for len(c.ranges) > 0 && c.ranges[0].Last < offset {
		after := c.ranges[0].Last + 1
		c.run = nil // settled records may lie between two ranges
		if c.ranges = c.ranges[1:]; len(c.ranges) == 0 {
			if c.ranges, err = r.worker.Store.Pending(ctx, r.tenure.lease(), c.Partition, after, pendingPage); err != nil {
				return err
			}
		}
	}
	if len(c.ranges) == 0 {
		c.next = c.end
	}
	return nil
}

// finished tells that a cursor has read its last pending range.
func (c *cursor) finished() bool { return c == c.again && len(c.ranges) == 0 }
