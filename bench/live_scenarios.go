//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/viewcount/viewcount/internal/recount"
)

// tryLive starts a worker on an empty topic, and calls watch once it owns every
// partition. Watch must publish the given traffic.
func (r *rig) tryLive(ctx context.Context, name string, traffic []recount.Workload, watch func(*trial) error) error {
	b, err := r.emptyTopic(ctx, workload{name: name, partitions: headline.partitions}, "live")
	if err != nil {
		return err
	}
	b.counts = recount.Of(b.rules, traffic...)
	return r.try(ctx, viewcount, b, func(t *trial) error {
		if err := t.await(ctx, "owned partitions", int64(b.partitions), nil); err != nil {
			return err
		}
		return watch(t)
	})
}

// recent is the headline's traffic, but all in the present hour.
func (r *rig) recent(events int) recount.Workload {
	traffic := headline.traffic
	traffic.Events, traffic.Start, traffic.Span = cmp.Or(r.Events, events), time.Now().Truncate(time.Hour), time.Minute
	return traffic
}

type idleScenario struct {
	For time.Duration `default:"30s" help:"How long to watch."`
}

func (s idleScenario) Run(ctx context.Context, r *rig) error {
	const settle = 3 * time.Second
	traffic := r.recent(1_000_000)
	row := []any{}
	err := r.tryLive(ctx, "idle", []recount.Workload{traffic}, func(t *trial) error {
		if err := traffic.Publish(ctx, r.topic(t.backlog.topic)); err != nil {
			return err
		}
		if err := t.awaitCounts(ctx, nil); err != nil {
			return err
		}
		time.Sleep(settle)
		before, err := t.usage()
		if err != nil {
			return err
		}
		select {
		case <-time.After(s.For):
		case <-ctx.Done():
			return ctx.Err()
		}
		if t.processes[0].ended() {
			return fmt.Errorf("the worker ended\n%s", t.processes[0].logTail())
		}
		after, err := t.usage()
		for _, cpu := range after.since(before).cpu {
			row = append(row, fmt.Sprintf("%.2f%%", 100*cpu.Seconds()/s.For.Seconds()))
		}
		return err
	})
	if err != nil {
		return err
	}
	return printTable(fmt.Sprintf("Share of one core over %s with no event.", s.For), []string{"WORKER", "REDIS", "POSTGRES", "KAFKA"}, [][]any{row})
}

type redisLossScenario struct{}

func (redisLossScenario) Run(ctx context.Context, r *rig) error {
	claims := r.recent(5_000_000)
	claims.Repeats = 0
	// The same seed gives the same viewers again, so these test what Redis was refilled with.
	repeats := claims
	repeats.Events = min(claims.Events, 50_000)
	fresh := repeats
	fresh.Seed++
	var seconds []float64
	for range r.Runs {
		err := r.tryLive(ctx, "redis-loss", []recount.Workload{claims, repeats, fresh}, func(t *trial) error {
			took, err := t.loseRedis(ctx, claims, repeats, fresh)
			seconds = append(seconds, took.Seconds())
			return err
		})
		if err != nil {
			return err
		}
	}
	return printTable("From Redis's return, empty, until the events sent meanwhile are counted.", []string{"CLAIMS LOST", "MEDIAN", "EACH RUN"},
		[][]any{{claims.Events, fmt.Sprintf("%.1f s", median(seconds)), fmt.Sprintf("%.1f", seconds)}})
}

func (t *trial) loseRedis(ctx context.Context, before recount.Workload, meanwhile ...recount.Workload) (time.Duration, error) {
	topic := t.topic(t.backlog.topic)
	if err := before.Publish(ctx, topic); err != nil {
		return 0, err
	}
	if err := t.await(ctx, "checkpoints", int64(before.Events), nil); err != nil {
		return 0, err
	}
	t.redis.Kill() // it saves nothing
	for _, traffic := range meanwhile {
		if err := traffic.Publish(ctx, topic); err != nil {
			return 0, err
		}
	}
	if err := t.redis.Start(ctx); err != nil {
		return 0, err
	}
	back := time.Now()
	err := t.awaitCounts(ctx, nil)
	return time.Since(back), err
}
