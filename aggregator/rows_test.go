package aggregator

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRowsCountAndSortAsAMapDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	table := newRows(&rows{})
	for _, prefix := range []string{"", "/a/path/that/all/share/", strings.Repeat("é", 1000)} {
		table = newRows(&table)
		want := map[cell]uint32{}
		var more rowList
		for i := range 20_000 {
			// Items and kinds run into each other, and many items differ only past their first eight bytes.
			item := prefix + "1" + strings.Repeat("2", random.IntN(12)) + strconv.Itoa(random.IntN(120))
			key := cell{strings.Repeat("2", random.IntN(3)), item, 3600 * random.Int64N(3)}
			want[key]++
			more.add([]byte(key.kind), []byte(key.item), key.start).hits++
			if random.IntN(100) > 0 && i < 19_999 {
				continue
			}
			for at, number := range table.merge(&more, nil) {
				require.Equal(t, more.name(&more.rows[at]), table.name(&table.rows[number]))
			}
			more.reset()
		}
		keys := slices.SortedFunc(maps.Keys(want), func(a, b cell) int {
			return cmp.Or(cmp.Compare(a.item, b.item), cmp.Compare(a.kind, b.kind), cmp.Compare(a.start, b.start))
		})
		sorted := table.sorted()
		require.Len(t, sorted.rows, len(keys))
		for i, key := range keys {
			row := &sorted.rows[i]
			got := cell{string(sorted.kind(row)), string(sorted.item(row)), row.hour}
			require.Equal(t, key, got)
			require.Equal(t, want[key], row.hits)
		}
	}
}

// A slot holds 32 bits of a hash, so among this many keys some thirty pairs have the same.
func TestRowsTellKeysWithOneHashApart(t *testing.T) {
	const keys = 500_000
	table := newRows(&rows{})
	var more rowList
	for i := range keys {
		more.add([]byte("page"), strconv.AppendInt(nil, int64(i), 10), 0)
	}
	table.merge(&more, nil)
	require.Equal(t, keys, table.len())
}
