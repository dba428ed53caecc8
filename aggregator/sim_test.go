package aggregator

// The simulation drives the real sessions against models of Kafka, Redis and Postgres.
// Start at sim_world_test.go.

import (
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const usualSeeds = 1000

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	seeds     = flag.Uint64("seeds", usualSeeds, "how many seeds the simulation runs")
)

func TestSimulation(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(3000)) // the heap is tiny, and collecting it would take half the time
	happened, failed := map[happening]int{}, 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := simulate(seed)
		assert.Empty(t, w.failures, "replay: go test ./aggregator -run 'Simulation$' -seed %d -seeds 1\nstory: %q", seed, w.story)
		if failed += min(len(w.failures), 1); failed == 3 {
			return
		}
		for _, what := range w.story {
			happened[what]++
		}
	}
	for _, what := range slices.Sorted(maps.Keys(happened)) {
		t.Logf("%9d  %s", happened[what], what)
	}
	if *seeds >= usualSeeds {
		expected := slices.Clone(consequences)
		for _, mishap := range slices.Concat(faults, operations) {
			expected = append(expected, mishap.name)
		}
		assert.Subset(t, slices.Collect(maps.Keys(happened)), expected)
	}
}

func TestSimulationReplaysFromItsSeed(t *testing.T) {
	for seed := range uint64(50) {
		first, second := simulate(seed), simulate(seed)
		require.Equal(t, first.story, second.story, "seed %d", seed)
		require.Equal(t, first.live.hourly, second.live.hourly, "seed %d", seed)
		require.Equal(t, first.Uint64(), second.Uint64(), "seed %d drew other random numbers", seed)
	}
}
