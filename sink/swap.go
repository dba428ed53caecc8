package sink

import (
	"context"
	"fmt"
)

// Swap makes the recount the live counter, in one transaction. It returns generations for Redis to drop.
func (s *Shadow) Swap(ctx context.Context, catchUp func(context.Context) error) (generations []int64, err error) {
	err = s.live.fenced(ctx, func(live transaction) (err error) {
		if err := s.level(ctx, live, catchUp); err != nil {
			return err
		}
		if generations, err = value[[]int64](ctx, live, "generations"); err != nil {
			return err
		}
		for _, step := range []func(context.Context, transaction) error{s.checkRecords, s.swapCounts, s.clearRejects, s.swapRules} {
			if err := step(ctx, live); err != nil {
				return err
			}
		}
		return live.as(s.Store).exec(ctx, "copy_shadow")
	})
	return generations, err
}

// checkRecords catches a topic that was compacted for a time, which its present settings do not show.
func (s *Shadow) checkRecords(ctx context.Context, live transaction) error {
	if s.since != 0 {
		return nil
	}
	missed, err := value[int64](ctx, live.as(s.Store), "records_missed")
	if err == nil && missed > 0 {
		return fmt.Errorf("the topic lacks %d records that the counter has read, so it was compacted: give a --since from after that", missed)
	}
	return err
}

func (s *Shadow) swapCounts(ctx context.Context, live transaction) error {
	if err := live.exec(ctx, "plan_large_joins"); err != nil {
		return err
	}
	return live.as(s.Store).execEach(ctx, []string{"swap_tallies", "swap_totals", "swap_hourly", "clear_activity"}, s.since)
}

func (s *Shadow) clearRejects(ctx context.Context, live transaction) error {
	starts, err := value[[]int64](ctx, live.as(s.Store), "shadow_starts")
	if err != nil {
		return err
	}
	for partition, start := range starts {
		if err := live.execEach(ctx, []string{"split_unsettled", "clear_rejects"}, partition, start); err != nil {
			return err
		}
	}
	return nil
}

// swapRules closes the history that is kept under other rules, since its fingerprints mean nothing under the new ones.
func (s *Shadow) swapRules(ctx context.Context, live transaction) error {
	counter, err := live.counter(ctx)
	if err != nil {
		return err
	}
	same := counter.Rules.Equal(s.rules)
	if same && s.since != 0 {
		return live.exec(ctx, "clear_windows", s.since)
	}
	if !same {
		if err := live.exec(ctx, "set_rules", s.rules); err != nil {
			return err
		}
	}
	if err := live.as(s.Store).exec(ctx, "close_history", s.since); err != nil {
		return err
	}
	return live.exec(ctx, "clear_windows", 0)
}
