//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/viewcount/viewcount/internal/recount"
)

// Each check compares every item's total and every hour of it with the recount,
// in the columns that the contender keeps.

func checkEverything(ctx context.Context, t *trial) error {
	report, err := t.backlog.counts.Compare(ctx, t.pool, "viewcount")
	if err != nil {
		return err
	}
	return report.Err()
}

func checkViews(ctx context.Context, t *trial) error {
	if _, err := t.pool.Exec(ctx, t.sql["shape peers' tables"]); err != nil {
		return err
	}
	report, err := t.backlog.counts.WithoutKinds().Compare(ctx, t.pool, "shaped")
	if err != nil {
		return err
	}
	return noDrift("views", report.Views, report.HourlyViews)
}

func checkHits(ctx context.Context, t *trial) error {
	report, err := t.backlog.counts.Compare(ctx, t.pool, "viewcount")
	if err != nil {
		return err
	}
	return noDrift("hits", report.Hits, report.HourlyHits)
}

func noDrift(column string, totals, hourly recount.Drift) error {
	if totals != (recount.Drift{}) || hourly != (recount.Drift{}) {
		return fmt.Errorf("%s differ from the recount: totals %+v, hourly %+v", column, totals, hourly)
	}
	return nil
}
