package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/sink"
)

var errDiffers = errors.New("the counts differ from the log; `viewcount rebuild` replaces them with the recount")

// Verify recounts under the stored rules, lists up to limit items that differ, and fails if any does.
func (a *Admin) Verify(ctx context.Context, since string, limit int) error {
	return a.recordExclusively(ctx, "verify", strings.Join(sinceArgument(since), " "), func(running *action) (string, error) {
		v, err := a.look(ctx)
		if err != nil {
			return "", err
		}
		if since == "" && v.KeptBefore != 0 { // what lies before was counted under other rules
			both, err := newBoundaries(v.Rules, v.Rules)
			if err != nil {
				return "", err
			}
			since = moment(both.ceiling(v.KeptBefore), time.UTC)
		}
		p, err := a.plan(ctx, v, v.Rules, since)
		if err != nil {
			return "", err
		}
		r, err := a.openRecount(ctx, sink.Verify, p, running)
		if err != nil {
			return "", err
		}
		comparison, err := r.verify(ctx, p, limit)
		running.hideBar()
		if _, cleaning := a.discard(context.WithoutCancel(ctx), r.shadow); err != nil || cleaning != nil {
			return "", errors.Join(err, cleaning)
		}
		return a.report(p, comparison)
	})
}

func (r *recount) verify(ctx context.Context, p plan, limit int) (none sink.Comparison, _ error) {
	calendar, err := p.rules.Calendar()
	if err != nil {
		return none, err
	}
	if err := r.approach(ctx); err != nil {
		return none, err
	}
	doubtful, err := r.shadow.FindDifferences(ctx, r.catchUp, func(hour int64) int64 {
		start, _ := calendar.Grain(hour)
		return start
	})
	if err == nil && doubtful {
		err = r.lookAhead(ctx)
	}
	if err != nil {
		return none, err
	}
	return r.shadow.Comparison(ctx, limit)
}

// lookAhead reads on to the log's end, where the records are that had won a view but were not flushed yet.
func (r *recount) lookAhead(ctx context.Context) error {
	v, err := r.look(ctx)
	if err != nil {
		return err
	}
	if err := r.readTo(ctx, v.offsets(func(e aggregator.Extent) int64 { return e.End })); err != nil {
		return err
	}
	return r.shadow.ExcuseUnflushedWinners(ctx)
}

func (a *Admin) report(p plan, comparison sink.Comparison) (string, error) {
	scope := ""
	if p.since != 0 {
		scope = " from " + moment(p.since, p.zone) + " on"
	}
	if comparison.Items == 0 {
		return "Every count" + scope + " equals the recount.", nil
	}
	if err := a.list(comparison); err != nil {
		return "", err
	}
	return fmt.Sprintf("The totals or the history%s differ for %s, of which %d are listed.", scope, some(comparison.Items, "item"), len(comparison.Differences)), errDiffers
}
