package recount

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/viewcount/viewcount/internal/connect"
)

const maxExamples = 10

// Drift is how far counts are from the recount. It is summed item by item, so
// that one item's loss does not hide another's excess.
type Drift struct{ Lost, Doubled int64 }

// Report is the result of a comparison.
type Report struct {
	Views, Hits             Drift // in totals
	HourlyViews, HourlyHits Drift
	Examples                []string
}

// Err is nil if every count is right.
func (r Report) Err() error {
	if len(r.Examples) == 0 {
		return nil
	}
	return fmt.Errorf("counts differ from the recount: views %+v, hits %+v, hourly views %+v, hourly hits %+v\n%s",
		r.Views, r.Hits, r.HourlyViews, r.HourlyHits, strings.Join(r.Examples, "\n"))
}

// Compare checks one snapshot of the schema's totals and hourly against the recount.
func (c *Counts) Compare(ctx context.Context, pool *pgxpool.Pool, schema string) (Report, error) {
	var report Report
	err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		if err := c.compareTotals(ctx, tx, schema, &report); err != nil {
			return err
		}
		return c.compareHourly(ctx, tx, schema, &report)
	})
	return report, err
}

func (c *Counts) compareTotals(ctx context.Context, tx pgx.Tx, schema string, report *Report) error {
	views, hits := map[itemAt]int64{}, map[itemAt]int64{}
	for item, total := range c.Totals {
		views[itemAt{Item: item}], hits[itemAt{Item: item}] = total.Views, total.Hits
	}
	var key itemAt
	var row Tally
	rows, _ := tx.Query(ctx, "SELECT kind, item, views, hits FROM "+pgx.Identifier{schema, "totals"}.Sanitize())
	_, err := pgx.ForEachRow(rows, []any{&key.Kind, &key.Item.Item, &row.Views, &row.Hits}, func() error {
		views[key] -= row.Views
		hits[key] -= row.Hits
		return nil
	})
	report.Views, report.Hits = report.drift("views", views), report.drift("hits", hits)
	return err
}

func (c *Counts) compareHourly(ctx context.Context, tx pgx.Tx, schema string, report *Report) error {
	views, hits := maps.Clone(c.views), maps.Clone(c.hits)
	var item Item
	var hour time.Time
	var row Tally
	rows, _ := tx.Query(ctx, "SELECT kind, item, hour, views, hits FROM "+pgx.Identifier{schema, "hourly"}.Sanitize())
	_, err := pgx.ForEachRow(rows, []any{&item.Kind, &item.Item, &hour, &row.Views, &row.Hits}, func() error {
		views[itemAt{item, c.grain(hour)}] -= row.Views
		hits[itemAt{item, hour.Unix()}] -= row.Hits
		return nil
	})
	report.HourlyViews, report.HourlyHits = report.drift("hourly views", views), report.drift("hourly hits", hits)
	return err
}

// drift sums what the recount has over the database.
func (r *Report) drift(what string, missing map[itemAt]int64) (drift Drift) {
	for key, count := range missing {
		drift.Lost += max(0, count)
		drift.Doubled += max(0, -count)
		if count != 0 && len(r.Examples) < maxExamples {
			example := fmt.Sprintf("%s of %s %q: %+d", what, key.Kind, key.Item.Item, -count)
			if key.start != 0 {
				example += " at " + time.Unix(key.start, 0).UTC().Format(time.RFC3339)
			}
			r.Examples = append(r.Examples, example)
		}
	}
	return drift
}

// Check waits until the counter has read the whole topic, and returns an error unless every count is right.
func (c *Counts) Check(ctx context.Context, topic connect.Kafka, pool *pgxpool.Pool, schema string) error {
	if err := Await(ctx, topic, pool, schema); err != nil {
		return err
	}
	report, err := c.Compare(ctx, pool, schema)
	if err != nil {
		return err
	}
	return report.Err()
}
