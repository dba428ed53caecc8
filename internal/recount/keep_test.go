package recount

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSavedCountsLoadTheSame(t *testing.T) {
	rules := Rules{Window: Forever}
	counts := Of(rules, Workload{Events: 2000, Repeats: 0.3, Invalid: 0.1})
	var saved bytes.Buffer
	require.NoError(t, counts.Save(&saved))
	loaded, err := Load(&saved, rules)
	require.NoError(t, err)
	counts.seen = nil
	require.Equal(t, counts, loaded)
}

func TestWithoutKindsAddsThemUp(t *testing.T) {
	counts := New(Rules{})
	for _, kind := range []string{"post", "post", "video"} {
		counts.Add(Event{Kind: kind, Item: "1", Viewer: "a", Time: time.Unix(1_800_000_000, 0)})
	}
	require.Equal(t, map[Item]Tally{{Item: "1"}: {Views: 2, Hits: 3}}, counts.WithoutKinds().Totals)
}
