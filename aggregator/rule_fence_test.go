package aggregator_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/sink"
)

func TestRule8AClaimDoesNotOutliveItsRecord(t *testing.T) {
	for name, lose := range map[string]func(*aggregator.ModelTopic){
		"expired":   func(topic *aggregator.ModelTopic) { topic.Expire(0, 3) },
		"truncated": func(topic *aggregator.ModelTopic) { topic.Elect(0, 1); topic.Append(0, times(3, other)...) },
		"new topic": func(topic *aggregator.ModelTopic) { topic.Remake(2); topic.Append(0, times(3, other)...) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.create(0, 0)
			r.topic.Append(0, other, other)
			r.open(0).count()
			r.topic.Append(0, x)
			r.open(0).claim()
			lose(r.topic)
			r.topic.Append(1, y)
			r.expect(1, 1)
		})
	}
}

var erasure = aggregator.Erasure{Kind: "page", Item: "it", Finish: math.MaxInt64, Ends: []int64{1, 0}}

func TestRule8ABatchFromBeforeAFenceIsNotFlushed(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	r.topic.Append(0, anonymous)
	flush := r.open(0).claim()
	_, err := r.store.Erase(r.ctx, erasure)
	require.NoError(r, err)
	require.ErrorIs(r, flush(), aggregator.ErrFenced)
	r.expect(0, 0)
}

func TestRule8AFenceWaitsForAnOpenFlush(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	r.topic.Append(0, anonymous)
	s := r.open(0)
	var erased func() error
	s.store.inFlush = func() error {
		erased = r.meanwhile(func() error { _, err := r.store.Erase(r.ctx, erasure); return err })
		return nil
	}
	s.count()
	require.NoError(r, erased())
	r.expect(0, 0)
}

func (r *rig) replay() { require.NoError(r, r.store.MarkPending(r.ctx, []int64{0, 0})) }

func (r *rig) acceptMisnamed() {
	_, err := r.store.AddItemField(r.ctx, aggregator.MisnamedField)
	require.NoError(r, err)
}

func TestRule9AReplayCountsOnlyWhatWasNeverSettledAndOnlyOnce(t *testing.T) {
	r := newRig(t)
	r.topic.Append(0, anonymous, anonymous, flawed(anonymous, aggregator.Misnamed), anonymous)
	r.create(1, 0)
	r.expect(2, 2)
	r.acceptMisnamed()
	for range 2 {
		r.replay()
		r.open(0).claim()
		r.expect(4, 4)
	}
	require.Zero(r, r.number("SELECT sum(rejects) + (SELECT count(*) FROM %[1]s.unsettled) FROM %[1]s.checkpoints"))
}

func TestRule9AReplayThatIsFlushedHalfWayGoesOnFromThere(t *testing.T) {
	r := newRig(t)
	r.topic.Append(0, times(700, anonymous)...)
	r.create(700, 0)
	r.replay()
	s := r.open(0)
	require.NoError(r, s.Poll(r.ctx))
	flush, err := s.Claim(r.ctx)
	require.NoError(r, err)
	require.NoError(r, flush())
	require.EqualValues(r, 512, r.number("SELECT first_offset FROM %s.unsettled"))
	r.expect(700, 700)
}

func TestRule9AReplaySeeksPastSettledRecordsAndLiveCountsDoNotWait(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	const ranges, settled = aggregator.PendingPage + 10, 2 * aggregator.SeekDistance
	r.topic.Append(0, times(ranges, flawed(anonymous, aggregator.Misnamed), other)...)
	r.topic.Append(0, times(settled, other)...)
	r.topic.Append(0, flawed(anonymous, aggregator.Misnamed))
	r.expect(0, 0)
	r.acceptMisnamed()
	r.replay()

	r.topic.Append(0, x)
	s, readers := r.openWatched(0)
	require.NoError(r, s.Poll(r.ctx))
	require.Equal(r, 1, readers[1].records, "the live stream")
	s.count()
	require.Less(r, readers[0].records, settled/4)
	r.expect(ranges+2, ranges+2)
}

func TestRule9UnsettledOffsetsEndWithTheirRecords(t *testing.T) {
	for name, lose := range map[string]func(*aggregator.ModelTopic){
		"truncated": func(topic *aggregator.ModelTopic) { topic.Elect(0, 0) },
		"new topic": func(topic *aggregator.ModelTopic) { topic.Remake(2) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.topic.Append(0, other, flawed(x, aggregator.Garbled))
			r.create(1, 0)
			r.expect(0, 0)
			lose(r.topic)
			r.topic.Append(0, times(3, anonymous)...)
			r.expect(3, 3)
			r.replay()
			r.expect(3, 3)
		})
	}
}

func TestRule9ACutIsNoticedBelowACheckpointThatHasReadNothing(t *testing.T) {
	for name, place := range map[string]func(r *rig){
		"started there": func(r *rig) { r.create(3, 0) },
		"moved there by a cut": func(r *rig) {
			r.create(3, 0)
			r.topic.Append(0, flawed(other, aggregator.Garbled))
			r.expect(0, 0)
			r.topic.Elect(0, 3)
			r.expect(0, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.topic.Append(0, times(3, other)...)
			place(r)
			r.topic.Elect(0, 1)
			r.topic.Append(0, times(5, anonymous)...)
			r.expect(5, 5)
		})
	}
}

func TestRule9AReplayNoticesATruncationBeforeTheLiveStreamDoes(t *testing.T) {
	r := newRig(t)
	r.topic.Append(0, other, other)
	r.create(1, 0)
	r.expect(0, 0)
	r.replay()
	s, readers := r.openWatched(0)
	readers[1].stalled = true
	r.topic.Elect(0, 0)
	r.topic.Append(0, anonymous, other)
	_, err := s.try()
	require.ErrorIs(r, err, aggregator.ErrLogChanged)
	r.expect(1, 1)
}

func TestRule9ARecountChecksTheLogAfterEveryFlush(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	r.topic.Append(0, x, anonymous)
	r.expect(2, 2)
	shadow, err := r.store.Shadow(sink.Rebuild, rules.Default(), 0)
	require.NoError(r, err)
	require.NoError(r, shadow.Start(r.ctx, 0, []int64{0, 0}))
	require.NoError(r, shadow.Extend(r.ctx, nil))
	w := r.worker()
	w.Store, w.Recount = shadow, true
	s := r.openWith(w, 0, 1)
	r.topic.Elect(0, 1)
	require.NoError(r, s.Poll(r.ctx))
	flush, err := s.Claim(r.ctx)
	require.NoError(r, err)
	require.ErrorIs(r, flush(), aggregator.ErrLogChanged)
	_, err = w.Step(r.ctx, 0, 1)
	require.ErrorIs(r, err, aggregator.ErrRecountLost)
}

// A restore can give a lease back. By then its session must not have read ranges that the restore has undone.
func TestRule9PendingRangesComeOnlyWithTheLease(t *testing.T) {
	r := newRig(t)
	r.topic.Append(0, other, flawed(other, aggregator.Garbled), other, anonymous)
	r.create(0, 0)
	r.expect(1, 1)
	r.replay()
	s := r.open(0)
	r.topic.Append(0, flawed(anonymous, aggregator.Garbled))
	r.expect(1, 1)
	r.replay()
	_, err := s.try()
	require.ErrorIs(r, err, aggregator.ErrFenced)
}
