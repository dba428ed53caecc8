package aggregator

import (
	"context"
	"slices"
	"time"
)

// logClient implements Log with a network between the worker and the topic.
type logClient struct{ *process }

func (c logClient) Survey(ctx context.Context, checkpoints []Checkpoint) (survey Survey, err error) {
	err = c.call(ctx, kafkaServer, func() (err error) {
		if survey, err = c.topic.Survey(ctx, checkpoints); c.strikes(partitionOffline) {
			survey.Partitions[c.IntN(len(survey.Partitions))] = Extent{Offline: true}
		}
		return err
	})
	return survey, err
}

func (c logClient) Compacted(context.Context) (bool, error) { return false, nil }

func (c logClient) Read(topicID string, from []Checkpoint) (Reader, error) {
	// Only the live stream starts at checkpoints that the session was given.
	given := &c.again
	if slices.Equal(from, c.takenOver) {
		given = &c.readLive
	}
	r := c.topic.read(topicID, from)
	r.late, r.resets = c.oneIn(2), c.oneIn(2)
	r.amount = func() int { return c.IntN(6) }
	r.deliver = func(l *logged) { *given = append(*given, l) }
	return readerClient{c.process, r}, nil
}

type readerClient struct {
	*process
	*modelReader
}

func (c readerClient) Poll(ctx context.Context, wait time.Duration, each func(Chunk) error) error {
	if deadline := c.now.Add(wait); wait > 0 && c.idle() {
		c.await(func() bool { return !c.idle() || !c.now.Before(deadline) })
	}
	if err := c.reach(ctx, kafkaServer); err != nil {
		return err
	}
	return c.modelReader.Poll(ctx, wait, each)
}

func (c readerClient) Seek(partition int32, offset int64) {
	c.note(sought)
	c.modelReader.Seek(partition, offset)
}

// Commit checks that Kafka's offsets follow a flush, and never lead it.
func (p *process) Commit(_ context.Context, checkpoints []Checkpoint) {
	if !slices.Equal(checkpoints, p.flushed) {
		p.fail("committed %v to Kafka after flushing %v", checkpoints, p.flushed)
	}
	p.await(p.awake)
}

// Unobserved is an Observer that takes no notice.
type Unobserved struct{}

func (Unobserved) Claimed(time.Duration)         {}
func (Unobserved) Loaded(int, int64)             {}
func (Unobserved) Repaired(Repair)               {}
func (Unobserved) Flushed(*Flush, time.Duration) {}
func (Unobserved) Restarted(error, bool)         {}

type simObserver struct {
	Unobserved
	*process
}

func (o simObserver) Loaded(_ int, fingerprints int64) {
	if fingerprints > 0 {
		o.note(journalLoaded)
	}
}

func (o simObserver) Repaired(r Repair) {
	o.noteIf(r.NewTopic, newTopicRepaired)
	o.noteIf(len(r.Expired) > 0, expiryRepaired)
	o.noteIf(len(r.Truncated) > 0, truncationRepaired)
	o.noteIf(len(r.Withdrawn) > 0, pendingWithdrawn)
}
