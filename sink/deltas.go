package sink

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/viewcount/viewcount/aggregator"
)

// addCounts upserts, unless the flush holds every checkpoint and so has the counts to itself.
// MERGE is faster, but fails on a row that another has just inserted.
func (tx transaction) addCounts(ctx context.Context, flush *aggregator.Flush) error {
	partitions, err := value[int](ctx, tx, "plan_counts")
	if err != nil {
		return err
	}
	hourly, totals := "upsert_hourly", "upsert_totals"
	if partitions == len(flush.Progress) {
		hourly, totals = "merge_hourly", "merge_totals"
	}
	if err := tx.addHourly(ctx, flush, hourly); err != nil {
		return err
	}
	return tx.addTotals(ctx, flush, totals)
}

func (tx transaction) addHourly(ctx context.Context, flush *aggregator.Flush, statement string) error {
	rows := deltas{tx: tx, statement: statement, columns: make([]array, 5)}
	for delta := range flush.Deltas {
		if err := rows.add(ctx, delta); err != nil {
			return err
		}
	}
	return rows.send(ctx)
}

// addTotals sums an item's hours, which lie side by side.
func (tx transaction) addTotals(ctx context.Context, flush *aggregator.Flush, statement string) error {
	rows := deltas{tx: tx, statement: statement, columns: make([]array, 4)}
	var sum aggregator.Delta
	for delta := range flush.Deltas {
		if bytes.Equal(sum.Item, delta.Item) && bytes.Equal(sum.Kind, delta.Kind) {
			sum.Views, sum.Hits = sum.Views+delta.Views, sum.Hits+delta.Hits
			continue
		}
		if err := rows.add(ctx, sum); err != nil {
			return err
		}
		sum = delta
	}
	if err := rows.add(ctx, sum); err != nil {
		return err
	}
	return rows.send(ctx)
}

// deltas gathers rows for a statement that takes the columns item, kind, views, hits and perhaps hour.
type deltas struct {
	tx        transaction
	statement string
	columns   []array
	rows      int
}

func (d *deltas) add(ctx context.Context, delta aggregator.Delta) error {
	if delta.Hits == 0 {
		return nil
	}
	d.columns[0].addText(delta.Item)
	d.columns[1].addText(delta.Kind)
	numbers := [...]int64{delta.Views, delta.Hits, delta.Hour}
	for i := range d.columns[2:] {
		d.columns[2+i].addNumber(numbers[i])
	}
	if d.rows++; d.rows < statementRows && len(d.columns[0]) < statementBytes {
		return nil
	}
	return d.send(ctx)
}

func (d *deltas) send(ctx context.Context) error {
	if d.rows == 0 {
		return nil
	}
	values := make([][]byte, len(d.columns))
	for i := range d.columns {
		element := uint32(pgtype.Int8OID)
		if i < 2 {
			element = pgtype.TextOID
		}
		values[i] = d.columns[i].take(element, d.rows)
	}
	d.rows = 0
	ctx, cancel := d.tx.store.untilAnswered(ctx)
	defer cancel()
	_, err := d.tx.Conn().PgConn().ExecParams(ctx, d.tx.store.sql[d.statement], values, nil, []int16{pgtype.BinaryFormatCode}, nil).Close()
	return named(err)
}

// array is an array in Postgres's binary format. pgx would box each element, which took a twelfth of a worker's time.
type array []byte

const arrayHeader = 20

func (a *array) addText(text []byte) { *a = append(a.element(len(text)), text...) }

func (a *array) addNumber(n int64) { *a = binary.BigEndian.AppendUint64(a.element(8), uint64(n)) }

func (a *array) element(size int) []byte {
	if len(*a) == 0 {
		*a = append(*a, make([]byte, arrayHeader)...)
	}
	return binary.BigEndian.AppendUint32(*a, uint32(size))
}

// take empties the array. The result is valid until the next element is added.
func (a *array) take(element uint32, length int) []byte {
	whole := *a
	const dimensions, nulls, firstIndex = 1, 0, 1
	for i, field := range []uint32{dimensions, nulls, element, uint32(length), firstIndex} {
		binary.BigEndian.PutUint32(whole[4*i:], field)
	}
	*a = whole[:0]
	return whole
}
