package sink

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/viewcount/viewcount/aggregator"
)

// deltas is rows of counts, column by column, for one statement.
type deltas struct {
	items, kinds       pgtype.FlatArray[[]byte]
	views, hits, hours pgtype.FlatArray[int64]
	bytes              int
}

func (d *deltas) add(delta aggregator.Delta) {
	d.items, d.kinds = append(d.items, delta.Item), append(d.kinds, delta.Kind)
	d.views, d.hits, d.hours = append(d.views, delta.Views), append(d.hits, delta.Hits), append(d.hours, delta.Hour)
	d.bytes += len(delta.Item) + len(delta.Kind)
}

func (d *deltas) full() bool { return len(d.items) >= statementRows || d.bytes >= statementBytes }

// take empties d. The columns are valid until the next add.
func (d *deltas) take() []any {
	columns := []any{d.items, d.kinds, d.views, d.hits, d.hours}
	*d = deltas{items: d.items[:0], kinds: d.kinds[:0], views: d.views[:0], hits: d.hits[:0], hours: d.hours[:0]}
	return columns
}

func (tx transaction) addHourly(ctx context.Context, flush *aggregator.Flush) error {
	var rows deltas
	for delta := range flush.Deltas {
		if rows.add(delta); rows.full() {
			if err := tx.exec(ctx, "add_hourly", rows.take()...); err != nil {
				return err
			}
		}
	}
	if len(rows.items) == 0 {
		return nil
	}
	return tx.exec(ctx, "add_hourly", rows.take()...)
}

// addTotals sums an item's hours, which lie side by side.
func (tx transaction) addTotals(ctx context.Context, flush *aggregator.Flush) error {
	var rows deltas
	for delta := range flush.Deltas {
		if last := len(rows.items) - 1; last >= 0 && bytes.Equal(rows.items[last], delta.Item) && bytes.Equal(rows.kinds[last], delta.Kind) {
			rows.views[last] += delta.Views
			rows.hits[last] += delta.Hits
			continue
		}
		if rows.full() {
			if err := tx.exec(ctx, "add_totals", rows.take()[:4]...); err != nil {
				return err
			}
		}
		rows.add(delta)
	}
	if len(rows.items) == 0 {
		return nil
	}
	return tx.exec(ctx, "add_totals", rows.take()[:4]...)
}
