package sink

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/internal/rules"
)

// ErrOutdated ends a recount whose starting point is gone.
var ErrOutdated = errors.New("the counter or its topic has changed since the recount began, or Postgres has restarted: run the command again")

// Purpose is why a counter is recounted. Each has its own tables.
type Purpose string

// The purposes of a recount.
const (
	Rebuild Purpose = "rebuild"
	Verify  Purpose = "verify"
)

// Shadow is a recount beside the live counter. A worker counts into its Store as into any other.
// Its methods must be called [Store.Exclusively].
type Shadow struct {
	*Store
	live    *Store
	purpose Purpose
	rules   rules.Rules
	since   int64
}

// Shadow names a recount under the given rules, from an event time on, or with 0 of everything.
func (s *Store) Shadow(purpose Purpose, recountRules rules.Rules, since int64) (*Shadow, error) {
	config := s.Config
	config.shadow, config.Owner = string(purpose)+"_", string(purpose)
	store, err := NewStore(s.pool, config)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"find_differences", "find_changes", "swap_totals"} {
		store.sql[name] = store.sql["recounted_totals"] + store.sql[name]
	}
	return &Shadow{Store: store, live: s, purpose: purpose, rules: recountRules, since: since}, nil
}

// IntactSince is the event time from which a log with these starts holds all that was counted, or 0 if it holds everything.
func (s *Store) IntactSince(ctx context.Context, logStarts []int64) (int64, error) {
	return ask[int64](ctx, s, "intact_since", logStarts)
}

// Check fails with ErrOutdated unless the tables hold this recount, begun at the live counter's present revision.
func (s *Shadow) Check(ctx context.Context) error {
	current, err := ask[bool](ctx, s.Store, "shadow_is_current", s.rules, s.since)
	if err == nil && !current || hasCode(err, pgerrcode.UndefinedTable) {
		return ErrOutdated
	}
	return err
}

// Start makes the tables anew. Reading will begin at the given offsets, or earlier where a counted record lies earlier.
func (s *Shadow) Start(ctx context.Context, revision int64, from []int64) error {
	return s.transact(ctx, func(tx transaction) error {
		if err := tx.execEach(ctx, []string{"drop_shadow", "create_shadow"}); err != nil {
			return err
		}
		return tx.exec(ctx, "start_shadow", s.rules, s.since, revision, from)
	})
}

// Discard drops the tables. It returns their generations, for Redis to drop, and whether there were any tables.
func (s *Shadow) Discard(ctx context.Context) (generations []int64, existed bool, err error) {
	generations, err = ask[[]int64](ctx, s.Store, "generations")
	if hasCode(err, pgerrcode.UndefinedTable) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	return generations, true, s.do(ctx, "drop_shadow")
}

// Extend marks as pending what the live counter has read and the recount has not, and the log up to ends if these are given.
// A rebuild judges the live rejects anew. A verification leaves them out, as the live counts do.
func (s *Shadow) Extend(ctx context.Context, ends []int64) error {
	rebuild := s.purpose == Rebuild
	return s.do(ctx, "extend_shadow", rebuild && s.since == 0, rebuild, ends)
}

// level lets the recount catch up while tx keeps the workers from flushing, so that both stand at the same offsets.
func (s *Shadow) level(ctx context.Context, tx transaction, catchUp func(context.Context) error) error {
	jobs, running := errgroup.WithContext(ctx)
	done := make(chan struct{})
	jobs.Go(func() error {
		defer close(done)
		return catchUp(running)
	})
	jobs.Go(func() error { return tx.keepAlive(ctx, done) })
	if err := jobs.Wait(); err != nil {
		return err
	}
	if err := s.Check(ctx); err != nil {
		return err
	}
	level, err := value[bool](ctx, tx.as(s.Store), "shadow_is_level")
	if err == nil && !level {
		return ErrOutdated
	}
	return err
}

// keepAlive tells Postgres that the process holding the locks has not frozen.
func (tx transaction) keepAlive(ctx context.Context, until <-chan struct{}) error {
	for {
		select {
		case <-until:
			return nil
		case <-time.After(time.Second):
			if err := tx.Conn().Ping(ctx); err != nil {
				return named(err)
			}
		}
	}
}

// as is the same transaction with another store's statements.
func (tx transaction) as(s *Store) transaction { return transaction{tx.Tx, s} }
