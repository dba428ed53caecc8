//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/viewcount/viewcount/internal/query"
)

// upkeep watches two refreshes of the rankings while events are published and counted at full speed.
// The share of the cores that they take is the most that they can cost counting.
func (r *rig) upkeep(ctx context.Context) error {
	if err := r.serve(ctx); err != nil {
		return err
	}
	return r.whileCounting(ctx, 0, func() error {
		before, _, err := r.serveUsage(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		oldest, err := r.watchRankings(ctx, 2)
		if err != nil {
			return err
		}
		after, memory, err := r.serveUsage(ctx)
		elapsed := time.Since(began).Seconds()
		r.report("upkeep of rankings", fmt.Sprintf("%.1f%% of %d cores, over %.0fs",
			100*(after-before)/elapsed/float64(runtime.NumCPU()), runtime.NumCPU(), elapsed), "10%")
		r.report("oldest ranking given", oldest.Round(100*time.Millisecond).String(), "30s")
		r.report("serve: peak memory", humanize.IBytes(memory), "")
		return err
	})
}

func (r *rig) watchRankings(ctx context.Context, refreshes int) (oldest time.Duration, err error) {
	seen := map[int64]bool{}
	err = poll(ctx, func() (bool, error) {
		var ranking query.Ranking
		answer, err := r.get("/v1/top?since=30d")
		if err == nil {
			err = json.Unmarshal(answer, &ranking)
		}
		if err != nil {
			return false, err
		}
		oldest, seen[ranking.AsOf.UnixMicro()] = max(oldest, time.Since(ranking.AsOf)), true
		return len(seen) > refreshes, nil
	})
	return oldest, err
}

// serveUsage returns the CPU seconds of serve with its Postgres backends, and its own peak memory.
func (r *rig) serveUsage(ctx context.Context) (seconds float64, memory uint64, err error) {
	rows, _ := r.pool.Query(ctx, "SELECT pid FROM pg_stat_activity WHERE application_name = 'serve' AND leader_pid IS NULL")
	pids, err := pgx.CollectRows(rows, pgx.RowTo[int])
	if err != nil || len(pids) == 0 {
		return 0, 0, fmt.Errorf("serve's backends cannot be found: %w", err)
	}
	var process procfs.Proc
	for _, pid := range append(pids, r.servePID) {
		if process, err = procfs.NewProc(pid); err != nil {
			return 0, 0, err
		}
		stat, err := process.Stat()
		if err != nil {
			return 0, 0, err
		}
		seconds += stat.CPUTime()
	}
	status, err := process.NewStatus()
	return seconds, status.VmHWM, err
}
