package sink_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/sink"
)

const checkpoints = "SELECT partition, next_offset, leader_epoch, views FROM %s.checkpoints ORDER BY 1"

// newReadCounter has read two partitions up to offset 30. In the first it has skipped ten records and rejected ten.
func newReadCounter(t *testing.T) *counter {
	c := newCounter(t, 10, 0)
	progress := list(at(0, 30), at(1, 30))
	progress[0].Tally.Views, progress[1].Tally.Views, progress[1].End = 10, 30, 35
	c.flush(aggregator.Flush{
		Progress: progress, Rejects: list(run(20, 29, "bad")),
		Activity: list(&aggregator.Activity{Hour: noon, Hits: 10, First: 10, Last: 19}),
	})
	c.takeOver()
	return c
}

func (c *counter) repair(repair aggregator.Repair) {
	repair.Revision = c.state.Revision
	require.NoError(c.t, c.Repair(c.ctx, c.lease, repair))
}

func (c *counter) expectIntactSince(want int64, logStarts ...int64) {
	since, err := c.IntactSince(c.ctx, logStarts)
	require.NoError(c.t, err)
	require.Equal(c.t, want, since)
}

func TestAnAddedPartitionFencesNobody(t *testing.T) {
	c := newReadCounter(t)
	c.repair(aggregator.Repair{Survey: survey("first", 3)})
	c.expect(checkpoints, "0 30 0 10", "1 30 0 30", "2 0 -1 0")
	c.flush(aggregator.Flush{})
}

func TestRecordsThatExpiredUnreadStandInRejects(t *testing.T) {
	c := newReadCounter(t)
	log := survey("first", 2)
	log.Partitions[1].Start, log.Partitions[1].Epoch = 42, 7
	c.repair(aggregator.Repair{Survey: log, Expired: list(aggregator.Move{Partition: 1, From: 30, To: 42})})
	c.expect(checkpoints, "0 30 0 10", "1 42 7 30")
	c.expect("SELECT first_offset, last_offset, records, reason FROM %s.rejects WHERE partition = 1", "30 41 12 "+sink.ReasonExpired)
	require.ErrorIs(t, c.try(aggregator.Flush{}), aggregator.ErrFenced)
}

func TestPendingRangesThatExpiredAreWithdrawn(t *testing.T) {
	c := newReadCounter(t)
	require.NoError(t, c.MarkPending(c.ctx, []int64{0, 0}))
	c.takeOver()
	log := survey("first", 2)
	log.Partitions[0].Start = 24
	c.repair(aggregator.Repair{Survey: log, Withdrawn: list[int32](0)})
	c.expectUnsettled("0 0 9 10 skipped false", "0 20 23 4 rejected false", "0 24 29 6 rejected true")
	c.expectIntactSince(noon+3600, 24, 0)
}

func TestATruncationFreesItsOffsetsForOtherRecords(t *testing.T) {
	c := newReadCounter(t)
	_, err := c.Erase(c.ctx, aggregator.Erasure{Kind: "page", Item: "it", Finish: math.MaxInt64, Ends: []int64{40, 40}})
	require.NoError(t, err)
	c.takeOver()
	c.expectIntactSince(0, 0, 0)
	c.repair(aggregator.Repair{Survey: survey("first", 2), Truncated: list(aggregator.Move{Partition: 0, From: 30, To: 5})})
	c.expect(checkpoints, "0 5 0 10", "1 30 0 30")
	c.expectUnsettled("0 0 4 5 skipped false", "0 20 29 10 lost false")
	c.expect("SELECT ends FROM %s.erasures", "[5 40]")
	c.expectIntactSince(noon+3600, 0, 0)
}

func TestANewTopicIsReadFromItsStartAndKeepsTheTallies(t *testing.T) {
	c := newReadCounter(t)
	c.repair(aggregator.Repair{Survey: survey("second", 1), NewTopic: true})
	c.expect(checkpoints, "0 0 -1 40")
	c.expectUnsettled("0 20 29 10 lost false", "1 30 34 5 lost false")
	c.expect("SELECT topic_ids FROM %s.counter", "[first second]")
}

func TestARepairFromAnOutdatedViewChangesNothing(t *testing.T) {
	c := newReadCounter(t)
	truncation := aggregator.Repair{Survey: survey("first", 2), Truncated: list(aggregator.Move{Partition: 0, From: 30, To: 5})}
	zombie := c.lease
	c.takeOver()
	require.ErrorIs(t, c.Repair(c.ctx, zombie, truncation), aggregator.ErrFenced)
	c.expect(checkpoints, "0 30 0 10", "1 30 0 30")

	newTopic := aggregator.Repair{Survey: survey("second", 2), NewTopic: true}
	c.repair(newTopic)
	c.takeOver()
	c.flush(aggregator.Flush{Progress: list(at(0, 7))})
	require.ErrorIs(t, c.Repair(c.ctx, zombie, newTopic), aggregator.ErrFenced, "a second worker has seen the same")
	c.expect(checkpoints, "0 7 0 10", "1 0 -1 30")
}
