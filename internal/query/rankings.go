package query

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/viewcount/viewcount/sink"
)

const (
	// MaxRankingAge is the oldest that a ranking may be when Rankings gives it out.
	// It leaves a server a second to cache it and another to spare, within 30.
	MaxRankingAge = 28 * time.Second

	restPerWork   = 30 // a small counter is ranked every second, a large one as seldom as its age allows
	shortestRest  = time.Second
	upkeepTimeout = 10 * time.Minute
)

// Rankings keeps the top of each kind over the last hour, day, week, month and all time.
type Rankings struct {
	reader *Reader
	kept   atomic.Pointer[standings]
	wake   chan struct{}
}

// NewRankings returns rankings that are empty until Keep runs.
func NewRankings(reader *Reader) *Rankings {
	return &Rankings{reader: reader, wake: make(chan struct{}, 1)}
}

// Keep refreshes the rankings over one connection until ctx ends. It outlasts any fault of Postgres.
func (r *Rankings) Keep(ctx context.Context) {
	source := &ranker{reader: r.reader}
	for failing := false; ; {
		began := time.Now()
		err := r.refresh(ctx, source)
		rest := Rest(time.Since(began))
		if err != nil && !failing && ctx.Err() == nil && !errors.As(err, new(sink.NoCounterError)) {
			slog.Warn("cannot refresh the rankings; trying again", "error", err)
		}
		if failing = err != nil; failing {
			rest = shortestRest
		}
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		case <-time.After(rest):
		}
	}
}

// Rest is how long a ranking stands before it is made again, given the time that making it took.
// Where the age allows, making it takes a thirtieth of the time; it never takes more than half.
func Rest(work time.Duration) time.Duration {
	return max(min(restPerWork*work, MaxRankingAge-3*work), shortestRest, work)
}

func (r *Rankings) refresh(ctx context.Context, source *ranker) error {
	ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
	defer cancel()
	next, err := source.next(ctx)
	if err == nil {
		r.kept.Store(next)
	}
	return err
}

// Top answers from the kept rankings if they hold the answer, are fresh, and no rebuild, import or
// erase has come since. The counter is as the caller has just read it.
func (r *Rankings) Top(counter Counter, q TopQuery) (ranking Ranking, ok bool) {
	kept := r.kept.Load()
	if kept == nil || kept.boards[q.Since] == nil || q.Limit > keptDepth || !isText(q.Kind) {
		return ranking, false
	}
	if kept.edition != counter.Edition() {
		select {
		case r.wake <- struct{}{}:
		default:
		}
		return ranking, false
	}
	ranking = Ranking{Counts: kept.boards[q.Since].top(q.Kind, q.Limit), From: kept.from[q.Since], AsOf: kept.asOf}
	return ranking, counter.AsOf.Sub(kept.asOf) <= MaxRankingAge
}

// Kinds lists the kinds that had views when the rankings were last refreshed.
func (r *Rankings) Kinds() []string {
	if kept := r.kept.Load(); kept != nil {
		return kept.boards[AllTime].kinds()
	}
	return []string{}
}
