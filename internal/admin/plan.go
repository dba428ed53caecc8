package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

// plan is a recount that the log can serve.
type plan struct {
	view
	rules rules.Rules
	since int64   // event time, or 0 for everything
	from  []int64 // by partition
	zone  *time.Location
}

// plan refuses a recount that would replace counts whose records are gone.
func (a *Admin) plan(ctx context.Context, v view, recountRules rules.Rules, since string) (p plan, err error) {
	p = plan{view: v, rules: recountRules, from: v.offsets(logStart)}
	both, err := newBoundaries(v.Rules, recountRules)
	if err != nil {
		return p, err
	}
	p.zone = both[0].Location()
	if since != "" {
		at, err := decode.ParseTime(since, p.zone)
		if err != nil {
			return p, wrongCall("--since: %w", err)
		}
		if p.since = both.floor(min(at.Unix(), time.Now().Unix())); p.since <= 0 {
			return p, wrongCall("no time near --since lies between whole hours and windows under both the old rules and the new, so no history can be kept: leave out --since")
		}
	}
	if err := a.checkLog(ctx, p, both); err != nil {
		return p, err
	}
	if p.since != 0 { // an event's time is at most an hour later than its record's timestamp
		p.from, err = a.Topic.OffsetsAt(ctx, v.survey, time.Unix(p.since, 0).Add(-time.Hour))
	}
	return p, err
}

func (a *Admin) checkLog(ctx context.Context, p plan, both boundaries) error {
	if backlog, err := a.Store.Backlog(ctx); err != nil {
		return err
	} else if backlog.Offsets > 0 {
		return errors.New("a replay is under way: wait for it to end (`viewcount status` shows it)")
	}
	for _, checkpoint := range p.checkpoints {
		if checkpoint.Next < p.from[checkpoint.Partition] {
			return errUnnoticed
		}
	}
	if compacted, err := a.Topic.Compacted(ctx); err != nil {
		return err
	} else if compacted {
		return errors.New("the topic is compacted, so Kafka may have dropped any record that was counted, and no --since is safe: " +
			"set its cleanup.policy to delete, and later give a --since from after that")
	}
	earliest, err := a.Store.IntactSince(ctx, p.from)
	if err != nil {
		return err
	}
	problem := "Kafka no longer holds all the records that were counted before " + moment(earliest, p.zone)
	if p.KeptBefore > earliest && (p.since != 0 || earliest != 0) {
		earliest = p.KeptBefore
		problem = "events before " + moment(earliest, p.zone) + " were counted under other rules"
	}
	if p.since >= earliest {
		return nil
	}
	if works := both.ceiling(earliest); works > 0 {
		return fmt.Errorf("%s: the earliest that works is --since %s", problem, moment(works, p.zone))
	}
	return fmt.Errorf("%s, and under these rules no --since can keep that history", problem)
}

// boundaries finds the times that lie between whole hours and whole windows in two calendars.
type boundaries [2]*rules.Calendar

// maxBoundarySteps gives up on calendars that never meet, such as those of zones half an hour apart.
const maxBoundarySteps = 1000

func newBoundaries(old, changed rules.Rules) (both boundaries, err error) {
	if both[0], err = old.Calendar(); err != nil {
		return both, err
	}
	both[1], err = changed.Calendar()
	return both, err
}

// floor is the last boundary that is not after t, or 0.
func (b boundaries) floor(t int64) int64 {
	for range maxBoundarySteps {
		if t <= 0 {
			break
		}
		first, _ := b[0].Grain(t)
		second, _ := b[1].Grain(t)
		if first == second {
			return first
		}
		t = min(first, second)
	}
	return 0
}

// ceiling is the first boundary that is not before t, or 0.
func (b boundaries) ceiling(t int64) int64 {
	for range maxBoundarySteps {
		_, first := b[0].Grain(t - 1)
		_, second := b[1].Grain(t - 1)
		if t = max(first, second); t == int64(rules.Forever) {
			break
		}
		if first == second {
			return t
		}
	}
	return 0
}
