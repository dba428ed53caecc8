package aggregator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/viewcount/viewcount/dedup"
)

var errEnded = errors.New("postgres has ended the transaction")

// database gives a counter's tables their locks. Only a load holds any while others run:
// every other transaction takes effect at its commit.
type database struct {
	*tables
	loads []*openLoad
	held  bool // by a rebuild that is drawing level
}

type openLoad struct {
	by     *process
	shards []shardID
}

func (d *database) locked(id shardID) bool {
	return slices.ContainsFunc(d.loads, func(l *openLoad) bool { return slices.Contains(l.shards, id) })
}

func (d *database) unlocked() bool { return len(d.loads) == 0 && !d.held }

// endLoads rolls back the open transactions of a process, or with nil those of all.
func (d *database) endLoads(of *process) {
	d.loads = slices.DeleteFunc(d.loads, func(l *openLoad) bool { return of == nil || l.by == of })
}

// storeClient implements Store.
type storeClient struct{ *process }

func (c storeClient) TakeOver(ctx context.Context, lease Lease) (state State, err error) {
	err = c.call(ctx, postgresServer, func() error {
		state = c.db.takeOver(lease)
		c.takenOver = state.Checkpoints
		return nil
	})
	return state, err
}

func (c storeClient) Repair(ctx context.Context, lease Lease, repair Repair) error {
	return c.whenFree(ctx, c.db.unlocked, func() error { return c.db.repair(lease, repair) })
}

// Pending gives short pages, so that a few ranges cross as many page ends as thousands would.
func (c storeClient) Pending(ctx context.Context, lease Lease, partition int32, from int64, limit int) (ranges []Range, err error) {
	err = c.call(ctx, postgresServer, func() error {
		for _, u := range c.db.unsettled {
			if u.pending && u.partition == partition && u.First >= from {
				ranges = append(ranges, u.Range)
			}
		}
		return c.db.checkLease(Lease{[]int32{partition}, lease.Version})
	})
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	if from > 0 && len(ranges) > 0 {
		c.note(nextPage)
	}
	return ranges[:min(len(ranges), limit, 1+c.IntN(3))], err
}

func (c storeClient) OpenWindows(ctx context.Context, lease Lease, wanted []Window) (stored []Window, err error) {
	err = c.call(ctx, postgresServer, func() error {
		if err := c.db.checkLease(lease); err != nil {
			return err
		}
		for _, w := range wanted {
			w.ShardBits = min(w.ShardBits, c.shardBits) // or a shard would seldom hold two views
			stored = append(stored, c.db.openWindow(w))
		}
		return nil
	})
	return stored, err
}

func (c storeClient) LoadShards(ctx context.Context, lease Lease, shards []Reload, loader Loader) (loaded []Loaded, err error) {
	load := &openLoad{by: c.process}
	for _, shard := range shards {
		load.shards = append(load.shards, shardID{shard.Window, shard.Index})
	}
	err = c.whenFree(ctx, func() bool { return !c.db.held && !slices.ContainsFunc(load.shards, c.db.locked) }, func() error {
		if err := c.db.checkLease(lease); err != nil {
			return err
		}
		var fresh []int64
		var parts []dedup.Won
		for i, id := range load.shards {
			if c.db.windows[id.window].Closed {
				return ErrStale
			}
			row := c.db.shards[id]
			if loaded = append(loaded, shards[i].Decide(row.generation, row.loaded)); loaded[i].Generation == shards[i].Fresh {
				fresh, parts = append(fresh, shards[i].Fresh), append(parts, dedup.Won{Generation: shards[i].Fresh, Fingerprints: row.journal})
			}
		}
		return c.load(ctx, load, loaded, func() error { return fillAndSeal(ctx, loader, parts, fresh) })
	})
	return loaded, err
}

func fillAndSeal(ctx context.Context, loader Loader, parts []dedup.Won, fresh []int64) error {
	if len(fresh) == 0 {
		return nil
	}
	if err := loader.Fill(ctx, parts); err != nil {
		return err
	}
	return loader.Seal(ctx, fresh)
}

func (c storeClient) load(ctx context.Context, load *openLoad, loaded []Loaded, fill func() error) error {
	c.db.loads = append(c.db.loads, load)
	defer func() { c.db.loads = slices.DeleteFunc(c.db.loads, func(l *openLoad) bool { return l == load }) }()
	if err := fill(); err != nil {
		return err
	}
	if err := c.reach(ctx, postgresServer); err != nil {
		return err
	}
	if !slices.Contains(c.db.loads, load) {
		c.note(loadEnded)
		return errEnded
	}
	for i, id := range load.shards {
		c.db.shards[id] = shardRow{loaded[i].Generation, true, c.db.shards[id].journal}
	}
	return nil
}

// JournalSize only goes into a message.
func (storeClient) JournalSize(context.Context, []int64) (int64, error) {
	return 0, errors.ErrUnsupported
}

func (c storeClient) Flush(ctx context.Context, flush *Flush) (rear int64, err error) {
	free := func() bool {
		return !c.db.held && !slices.ContainsFunc(flush.Claimed, func(s *Claimed) bool { return c.db.locked(shardID{s.Window, s.Index}) })
	}
	err = c.whenFree(ctx, free, func() error {
		if err := c.db.checkFlush(flush); err != nil {
			c.note(map[error]happening{ErrFenced: flushFenced, ErrStale: flushStale}[err])
			return err
		}
		c.checkOrder(flush)
		c.witness(flush)
		rear = c.db.flush(flush)
		if c.strikes(lostCommitReply) {
			return errLost
		}
		return nil
	})
	return rear, err
}

// whenFree is a call that waits for locks.
func (c storeClient) whenFree(ctx context.Context, free func() bool, work func() error) error {
	return c.call(ctx, postgresServer, func() error {
		if !free() {
			c.await(func() bool { return c.dead || c.awake() && free() })
		}
		if c.dead {
			return errKilled
		}
		return work()
	})
}

// checkOrder fails on a flush that could deadlock with another, or name one row twice.
func (c storeClient) checkOrder(flush *Flush) {
	var last cell
	for delta := range flush.Deltas {
		next := cell{string(delta.Kind), string(delta.Item), delta.Hour}
		if cmp.Or(cmp.Compare(last.item, next.item), cmp.Compare(last.kind, next.kind), cmp.Compare(last.start, next.start)) >= 0 {
			c.fail("the delta of %v follows that of %v", next, last)
		}
		last = next
	}
}
