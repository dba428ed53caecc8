package aggregator

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/rules"
)

// BenchmarkBatch is the worker's own share of one flush of the headline workload, with no server and no client.
func BenchmarkBatch(b *testing.B) {
	workload := recount.Workload{Events: 5_000_000, Items: 1_000_000, Zipf: 1.1, Repeats: 0.3, Span: 30 * time.Minute}
	var records []Record
	for record := range workload.Records() {
		records = append(records, Record{Offset: int64(len(records)), Stamped: record.Time, Value: slices.Clone(record.Value)})
	}
	judge, err := newJudge(State{Rules: rules.Default()})
	require.NoError(b, err)
	worker := &Worker{Claims: freeClaims{}, Observer: Unobserved{}, Now: time.Now, Memory: 512 << 20}
	claimer := &claimer{worker: worker, windows: newWindows(worker, &tenure{}), unclaimed: &unclaimed{}}
	for b.Loop() {
		r, c := &round{batch: newBatch(nil)}, &cursor{partition: &partition{}}
		for chunk := range slices.Chunk(records, 512) {
			for i := range chunk {
				judge.record(r, c, &chunk[i], false)
			}
			judge.hits.settle(r)
		}
		r.rows = r.batch.rows.len()
		for _, w := range r.windows {
			generations := slices.Repeat([]int64{1}, 1<<mostShardBits)
			claimer.windows.known[w.start] = &window{Window: Window{Start: w.start, ShardBits: mostShardBits, Generations: generations}}
		}
		_, err := claimer.claim(b.Context(), r)
		require.NoError(b, err)
		hits := int64(0)
		for delta := range r.batch.seal(Lease{}).Deltas {
			hits += delta.Hits
		}
		require.EqualValues(b, len(records), hits)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/event")
}

// freeClaims grants every claim.
type freeClaims struct{ Claims }

func (freeClaims) Claim(_ context.Context, bundles []*dedup.Bundle) error {
	for _, bundle := range bundles {
		for i := range bundle.Claims {
			bundle.Claims[i].Holder = bundle.Claims[i].Position
		}
	}
	return nil
}
