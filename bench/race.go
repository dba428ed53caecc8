//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

// result is one contender's reading of one backlog.
type result struct {
	usage
	events     int
	elapsed    time.Duration
	hourlyRows int64

	lockWaits float64 // how many connections waited for a lock, on average
	deadlocks int64
}

// standing is a contender's results, in the order of the runs.
type standing struct {
	name    string
	results []result
}

// race is contenders reading the same workload in turn.
type race struct {
	workload   workload
	contenders []contender
	watchLocks bool
	profile    profileFlags
}

type profileFlags struct {
	Profile    string        `type:"path" placeholder:"FILE" help:"Save a CPU profile of viewcount's worker."`
	ProfileFor time.Duration `placeholder:"DURATION" help:"How long to profile from its start. By default 4 s, and one more for each million events."`
}

// run rotates the order, because whoever first touches a machine's memory, or first warms the broker, pays for it.
func (c race) run(ctx context.Context, r *rig) ([]standing, error) {
	standings, backlogs := make([]standing, len(c.contenders)), map[int]*backlog{}
	for run := range r.Runs {
		for turn := range c.contenders {
			i := (run + turn) % len(c.contenders)
			who, w := c.contenders[i], c.workload
			if who.slowCap > 0 {
				w.traffic.Events = min(w.traffic.Events, who.slowCap)
			}
			var err error
			if backlogs[w.traffic.Events] == nil {
				if backlogs[w.traffic.Events], err = r.backlog(ctx, w); err != nil {
					return nil, err
				}
			}
			var got result
			err = r.try(ctx, who, backlogs[w.traffic.Events], func(t *trial) error { return c.measure(ctx, t, &got) })
			if err != nil {
				return nil, err
			}
			slog.Info("counts are right", "workload", w.name, "run", run+1, "contender", who.name,
				"took", got.elapsed.Round(time.Millisecond), "events/s", int(got.rate()))
			standings[i] = standing{who.name, append(standings[i].results, got)}
		}
	}
	return standings, nil
}

func (c race) measure(ctx context.Context, t *trial, got *result) (err error) {
	var profiling errgroup.Group
	if c.profile.Profile != "" && t.contender.family == workers {
		profiling.Go(func() error { return c.profile.save(ctx, t) })
	}
	var polls, waiting int64
	var sample func() error
	if c.watchLocks {
		sample = func() error {
			now, err := t.number(ctx, "waiting for locks")
			polls, waiting = polls+1, waiting+now
			return err
		}
	}
	slog.Info("started", "program", t.processes[0].Path, "redis", t.redis.String(), "postgres", t.postgres.String())
	if err := t.awaitCounts(ctx, sample); err != nil {
		return err
	}
	got.elapsed, got.events = time.Since(t.began), t.backlog.traffic.Events
	got.lockWaits = float64(waiting) / float64(max(polls, 1))
	if got.usage, err = t.usage(); err != nil {
		return err
	}
	if got.hourlyRows, err = t.number(ctx, "hourly rows"); err != nil {
		return err
	}
	got.deadlocks, err = t.number(ctx, "deadlocks")
	return errors.Join(err, profiling.Wait())
}

func (p profileFlags) save(ctx context.Context, t *trial) error {
	seconds := int(p.ProfileFor.Seconds())
	if seconds == 0 {
		seconds = t.backlog.traffic.Events/1_000_000 + 4
	}
	worker := t.processes[0]
	url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", worker.listen, seconds)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	for err != nil && ctx.Err() == nil && !worker.ended() && time.Since(t.began) < time.Minute { // until it listens
		time.Sleep(pollEvery)
		response, err = http.DefaultClient.Do(request)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("%s answered %s", url, response.Status), err)
	}
	return os.WriteFile(p.Profile, profile, 0o600)
}
