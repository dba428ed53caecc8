package sink_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/dedup"
)

func delta(item string, hour, views, hits int64) aggregator.Delta {
	return aggregator.Delta{Item: []byte(item), Kind: []byte("page"), Hour: hour, Views: views, Hits: hits}
}

func TestTheLongestIDsAndCountsPast32Bits(t *testing.T) {
	c := newCounter(t, 0)
	random := rand.New(rand.NewPCG(1, 1))
	text := func(size int) []byte { // which an index cannot compress
		letters := make([]byte, size)
		for i := range letters {
			letters[i] = byte(1 + random.IntN(127))
		}
		return letters
	}
	longest := aggregator.Delta{Item: text(2048), Kind: text(128), Hour: noon, Views: 3e9, Hits: 5e9}
	progress := at(0, 1<<40)
	progress.Tally = aggregator.Tally{Views: 3e9, Repeats: 2e9}
	for range 2 {
		c.flush(aggregator.Flush{Progress: list(progress)}, longest)
	}
	want := fmt.Sprintf("%x %x 6000000000 10000000000", longest.Item, longest.Kind)
	for _, table := range []string{"totals", "hourly"} {
		c.expect("SELECT encode(convert_to(item, 'UTF8'), 'hex'), encode(convert_to(kind, 'UTF8'), 'hex'), views, hits FROM %s."+table, want)
	}
	c.expect("SELECT next_offset, records, views FROM %s.checkpoints", "1099511627776 10000000000 6000000000")
}

func TestAFlushLargerThanAnyOfItsStatements(t *testing.T) {
	c := newCounter(t, 0)
	const many = 10_050
	var flush aggregator.Flush
	var deltas []aggregator.Delta
	for i := range int64(many) {
		for hour := range int64(3) {
			deltas = append(deltas, delta(fmt.Sprintf("%06d", i), noon+3600*hour, 1, 2))
		}
		flush.Rejects = append(flush.Rejects, run(2*i, 2*i, "bad"))
		flush.Activity = append(flush.Activity, &aggregator.Activity{Hour: 3600 * i, Hits: 1})
	}
	won := make([]byte, 300_000*dedup.FingerprintSize) // more rows than a load fetches at once
	_, _ = rand.NewChaCha8([32]byte{}).Read(won)
	for hour, fingerprints := range [][][]byte{{won[:12], nil, won[12:]}, {won[:24]}, {nil}} {
		shard, _ := c.load(noon + 3600*int64(hour))
		flush.Claimed = append(flush.Claimed, &aggregator.Claimed{Shard: shard, Won: fingerprints})
	}
	c.flush(flush, deltas...)

	c.expect("SELECT count(*), min(views), max(hits) FROM %s.totals", "10050 3 6")
	c.expect("SELECT count(*), min(views), max(hits) FROM %s.hourly", "30150 1 2")
	c.expect("SELECT count(*) FROM %s.rejects UNION ALL SELECT count(*) FROM %s.activity", "10050", "10050")
	for hour, want := range [][]byte{won, won[:24], nil} {
		_, loaded := c.load(noon + 3600*int64(hour))
		require.True(t, slices.Equal(sorted(want), sorted(loaded)), "the journal of hour %d", hour)
	}
}

func sorted(packed []byte) (fingerprints []string) {
	for fingerprint := range slices.Chunk(packed, dedup.FingerprintSize) {
		fingerprints = append(fingerprints, string(fingerprint))
	}
	slices.Sort(fingerprints)
	return fingerprints
}

func TestWorkersFlushTheSameItemsAtOnce(t *testing.T) {
	c := newCounter(t, 0, 0, 0, 0)
	var deltas []aggregator.Delta
	for i := range 200 {
		deltas = append(deltas, delta(fmt.Sprintf("%03d", i), noon, 1, 1))
	}
	var workers errgroup.Group
	for partition := range int32(4) {
		worker := *c
		worker.lease.Partitions = list(partition)
		worker.takeOver()
		workers.Go(func() (err error) {
			for i := 0; i < 10 && err == nil; i++ {
				err = worker.try(aggregator.Flush{}, deltas...)
			}
			return err
		})
	}
	require.NoError(t, workers.Wait())
	c.expect("SELECT count(*), min(views), max(views) FROM %s.totals", "200 40 40")
}

func TestARunOfRejectsStaysOneRowAcrossFlushes(t *testing.T) {
	c := newCounter(t, 0, 0)
	c.flush(aggregator.Flush{Rejects: list(run(0, 4, "bad"))})
	elsewhere := run(10, 10, "bad")
	elsewhere.Partition = 1
	c.flush(aggregator.Flush{Rejects: list(run(5, 9, "bad"))})
	c.flush(aggregator.Flush{Rejects: list(run(10, 11, "worse"), elsewhere)})
	c.flush(aggregator.Flush{Rejects: list(run(13, 13, "worse"))})
	c.expect("SELECT topic, partition, first_offset, last_offset, records, reason FROM %s.rejects ORDER BY 2, 3",
		"views 0 0 9 10 bad", "views 0 10 11 2 worse", "views 0 13 13 1 worse", "views 1 10 10 1 bad")
}

func TestPendingRangesAreSplitPagedAndStruckOff(t *testing.T) {
	c := newCounter(t, 10, 10)
	c.flush(aggregator.Flush{Progress: list(at(0, 30)), Rejects: list(run(20, 29, "bad"))})
	require.NoError(t, c.MarkPending(c.ctx, []int64{4, 10}))
	c.expectUnsettled("0 0 3 4 skipped false", "0 4 9 6 skipped true", "0 20 29 10 rejected true", "1 0 9 10 skipped false")
	c.takeOver()
	for from, want := range map[int64][]aggregator.Range{0: {{First: 4, Last: 9}}, 10: {{First: 20, Last: 29, Rejected: true}}, 30: {}} {
		page, err := c.Pending(c.ctx, c.lease, 0, from, 1)
		require.NoError(t, err)
		require.Equal(t, want, page)
	}

	// A new reject must not join a pending one, whose records will be taken out of the tally.
	progress := at(0, 31)
	progress.ReadAgainTo = 23
	c.flush(aggregator.Flush{Progress: list(progress), Rejects: list(run(21, 22, "bad"), run(30, 30, "bad"))})
	c.expectUnsettled("0 0 3 4 skipped false", "0 21 22 2 rejected false", "0 23 29 7 rejected true", "0 30 30 1 rejected false", "1 0 9 10 skipped false")
	progress.ReadAgainTo = 30
	c.flush(aggregator.Flush{Progress: list(progress), Rejects: list(run(23, 24, "bad"))})
	c.expectUnsettled("0 0 3 4 skipped false", "0 21 24 4 rejected false", "0 30 30 1 rejected false", "1 0 9 10 skipped false")
}

// A flush that holds every partition takes another way to the counts than one that holds some.
func TestAWorkerAloneAndOneOfSeveralAddToTheSameRows(t *testing.T) {
	c := newCounter(t, 0, 0)
	for i, partitions := range [][]int32{{0, 1}, {0}, {0, 1}, {1}} {
		c.lease.Partitions = partitions
		c.takeOver()
		c.flush(aggregator.Flush{}, delta("a", noon, 1, 2), delta("a", noon+3600*int64(i+1), 0, 1), delta(fmt.Sprint("b", i/2), noon, 1, 1))
	}
	c.expect("SELECT item, views, hits FROM %s.totals ORDER BY 1", "a 4 12", "b0 2 2", "b1 2 2")
	c.expect("SELECT item, count(*), max(views), max(hits) FROM %s.hourly GROUP BY 1 ORDER BY 1", "a 5 4 8", "b0 1 2 2", "b1 1 2 2")
}

func TestLearningAGenerationDoesNotWaitForAFlush(t *testing.T) {
	c := newCounter(t, 0)
	shard, _ := c.load(noon)
	flush := aggregator.Flush{Lease: c.lease, Progress: list(at(0, 1)), Claimed: list(&aggregator.Claimed{Shard: shard})}
	var loaded []aggregator.Loaded
	flush.Deltas = func(func(aggregator.Delta) bool) { // the flush holds the shard by now
		ctx, cancel := context.WithTimeout(c.ctx, 10*time.Second)
		defer cancel()
		var err error
		loaded, err = c.LoadShards(ctx, c.lease, list(aggregator.Reload{Shard: aggregator.Shard{Window: noon}, Fresh: 1}), &journal{})
		require.NoError(t, err)
	}
	_, err := c.Flush(c.ctx, &flush)
	require.NoError(t, err)
	require.Equal(t, list(aggregator.Loaded{Generation: shard.Generation}), loaded)
}
