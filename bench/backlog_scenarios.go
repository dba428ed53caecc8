//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/dustin/go-humanize"
)

type backlogScenario struct {
	Workloads  []string     `default:"headline" enum:"${workloads}" help:"Any of: ${enum}."`
	Contenders []string     `default:"all" enum:"${contenders}" help:"Any of: ${enum}."`
	Chart      string       `type:"path" placeholder:"FILE" help:"Write a bar chart as SVG."`
	Profile    profileFlags `embed:""`
}

func (s backlogScenario) Run(ctx context.Context, r *rig) error {
	var bars chart
	for _, w := range choose(workloads, s.Workloads...) {
		able := slices.DeleteFunc(choose(contenders, s.Contenders...), func(c contender) bool {
			why := c.cannot(w)
			if why != "" {
				slog.Info("left out", "contender", c.name, "workload", w.name, "because", why)
			}
			return why != ""
		})
		if len(able) == 0 {
			continue
		}
		standings, err := race{workload: r.sized(w), contenders: able, profile: s.Profile}.run(ctx, r)
		if err != nil {
			return err
		}
		if err := printStandings(w, standings); err != nil {
			return err
		}
		bars.add(w, standings)
	}
	if s.Chart == "" {
		return nil
	}
	return bars.save(s.Chart)
}

type loadScenario struct {
	Workloads []string `default:"headline" enum:"${workloads}" help:"Any of: ${enum}."`
}

func (s loadScenario) Run(ctx context.Context, r *rig) error {
	if r.Data == "" {
		return errors.New("give --data, or the backlogs would not be kept")
	}
	for _, w := range choose(workloads, s.Workloads...) {
		if _, err := r.backlog(ctx, r.sized(w)); err != nil {
			return err
		}
	}
	return nil
}

type memoryScenario struct {
	Workloads []string `default:"10m,100m" enum:"${workloads}" help:"Any of: ${enum}."`
	Limits    []string `default:"512MiB,64MiB" help:"The values of --memory to try."`
}

func (s memoryScenario) Run(ctx context.Context, r *rig) error {
	var limited []contender
	var limits []uint64
	for _, text := range s.Limits {
		limit, err := humanize.ParseBytes(text)
		if err != nil {
			return fmt.Errorf("--limits: %w", err)
		}
		limits, limited = append(limits, limit), append(limited, contender{name: text, family: workers, args: []string{"--memory=" + text}})
	}
	var rows [][]any
	for _, w := range choose(workloads, s.Workloads...) {
		standings, err := race{workload: r.sized(w), contenders: limited}.run(ctx, r)
		if err != nil {
			return err
		}
		for i, one := range standings {
			peak := slices.Max(one.each(peakMiB(worker)))
			rows = append(rows, []any{w.name, one.name, int(peak), int(100 * peak * humanize.MiByte / float64(limits[i])), int(one.median(result.rate))})
		}
	}
	return printTable("The worker's highest resident memory in any run.", []string{"WORKLOAD", "--memory", "PEAK MiB", "% OF LIMIT", "A SECOND"}, rows)
}

type workersScenario struct {
	Workload string `default:"headline" enum:"${workloads}" help:"One of: ${enum}."`
	Copies   []int  `default:"1,4" help:"The numbers of workers to try."`
}

func (s workersScenario) Run(ctx context.Context, r *rig) error {
	var teams []contender
	for _, copies := range s.Copies {
		teams = append(teams, contender{name: fmt.Sprintf("viewcount x%d", copies), family: workers, copies: copies})
	}
	for _, w := range choose(workloads, s.Workload) {
		standings, err := race{workload: r.sized(w), contenders: teams, watchLocks: true}.run(ctx, r)
		if err != nil {
			return err
		}
		if err := printStandings(w, standings); err != nil {
			return err
		}
		if err := printContention(standings); err != nil {
			return err
		}
	}
	return nil
}

func printContention(standings []standing) error {
	var rows [][]any
	for _, s := range standings {
		rows = append(rows, []any{
			s.name, fmt.Sprintf("%+.0f%%", 100*(s.ratio(standings[0], result.cpuPerEvent)-1)),
			fmt.Sprintf("%.2f", s.median(func(r result) float64 { return r.lockWaits })),
			int(slices.Max(s.each(func(r result) float64 { return float64(r.deadlocks) }))),
		})
	}
	return printTable("WAITING is how many connections waited for a lock, on average.", []string{"CONTENDER", "ALL CPU", "WAITING", "DEADLOCKS"}, rows)
}
