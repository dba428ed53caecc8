package aggregator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/viewcount/viewcount/dedup"
)

// shardsPerLoad bounds how many shards one transaction keeps locked.
const shardsPerLoad = 512

// load gets a generation for each parcel that has none, or whose generation Redis has refused.
func (ws *windows) load(ctx context.Context, parcels []*parcel) error {
	var needed []Reload
	for _, p := range parcels {
		if known := p.window.Generations[p.index]; known == 0 || p.Refused {
			needed = append(needed, Reload{Shard{p.window.Start, p.index, known}, ws.worker.Random()})
		}
	}
	slices.SortStableFunc(needed, func(a, b Reload) int { return compareShards(a.Shard, b.Shard) })
	needed = slices.CompactFunc(needed, func(a, b Reload) bool { return a.Shard == b.Shard })
	for reloads := range slices.Chunk(needed, shardsPerLoad) {
		if err := ws.reload(ctx, reloads); err != nil {
			return err
		}
	}
	return nil
}

func (ws *windows) reload(ctx context.Context, reloads []Reload) error {
	load := &load{claims: ws.worker.Claims, sizes: map[int64]int64{}}
	loaded, err := ws.worker.Store.LoadShards(ctx, ws.tenure.lease(), reloads, load)
	var unused []int64
	var shards int
	var fingerprints int64
	for i, reload := range reloads {
		if err != nil {
			unused = append(unused, reload.Fresh)
			continue
		}
		w := ws.known[reload.Window]
		w.Generations[reload.Index] = loaded[i].Generation
		if loaded[i].Generation == reload.Fresh {
			unused = append(unused, loaded[i].Replaced)
			w.loaded += load.sizes[reload.Fresh]
			shards, fingerprints = shards+1, fingerprints+load.sizes[reload.Fresh]
		}
	}
	ws.drop(ctx, unused)
	ws.worker.Observer.Loaded(shards, fingerprints)
	return err
}

// load is one try at filling fresh generations. A failed one is never continued.
type load struct {
	claims Claims
	sizes  map[int64]int64
}

func (l *load) Fill(ctx context.Context, parts []dedup.Won) error {
	added, err := l.claims.Fill(ctx, parts)
	for generation, count := range added {
		l.sizes[generation] += count
	}
	return err
}

func (l *load) Seal(ctx context.Context, fresh []int64) error {
	sizes := make(map[int64]int64, len(fresh))
	for _, generation := range fresh {
		sizes[generation] = l.sizes[generation]
	}
	err := l.claims.Seal(ctx, sizes)
	if errors.Is(err, dedup.ErrLoadLost) {
		return fmt.Errorf("%w: %w", ErrStale, err)
	}
	return err
}

func compareShards(a, b Shard) int {
	return cmp.Or(cmp.Compare(a.Window, b.Window), cmp.Compare(a.Index, b.Index))
}
