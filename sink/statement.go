package sink

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Statements are run by their names in the folder sql.

func (tx transaction) exec(ctx context.Context, name string, args ...any) error {
	_, err := tx.change(ctx, name, args...)
	return err
}

// change returns how many rows the statement wrote.
func (tx transaction) change(ctx context.Context, name string, args ...any) (int64, error) {
	ctx, cancel := tx.store.untilAnswered(ctx)
	defer cancel()
	tag, err := tx.Exec(ctx, tx.store.sql[name], args...)
	return tag.RowsAffected(), named(err)
}

// all returns a statement's rows as structs, by the position of their fields.
func all[T any](ctx context.Context, tx transaction, name string, args ...any) ([]T, error) {
	return collect(ctx, tx, pgx.RowToStructByPos[T], tx.store.sql[name], args...)
}

// value returns the one value that a statement selects.
func value[T any](ctx context.Context, tx transaction, name string, args ...any) (only T, err error) {
	ctx, cancel := tx.store.untilAnswered(ctx)
	defer cancel()
	err = tx.QueryRow(ctx, tx.store.sql[name], args...).Scan(&only)
	return only, named(err)
}

func collect[T any](ctx context.Context, tx transaction, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	ctx, cancel := tx.store.untilAnswered(ctx)
	defer cancel()
	rows, _ := tx.Query(ctx, sql, args...) // the rows carry the error
	collected, err := pgx.CollectRows(rows, scan)
	return collected, named(err)
}

// inTransaction is transact for work that has a result.
func inTransaction[T any](ctx context.Context, s *Store, work func(transaction) (T, error)) (result T, err error) {
	err = s.transact(ctx, func(tx transaction) (err error) {
		result, err = work(tx)
		return err
	})
	return result, err
}

func (tx transaction) execEach(ctx context.Context, names []string, args ...any) error {
	for _, name := range names {
		if err := tx.exec(ctx, name, args...); err != nil {
			return err
		}
	}
	return nil
}

// one returns the row of a statement that always has one.
func one[T any](ctx context.Context, tx transaction, name string, args ...any) (row T, err error) {
	rows, err := all[T](ctx, tx, name, args...)
	if err != nil {
		return row, err
	}
	return rows[0], nil
}

// ask is value in a transaction of its own.
func ask[T any](ctx context.Context, s *Store, name string, args ...any) (T, error) {
	return inTransaction(ctx, s, func(tx transaction) (T, error) { return value[T](ctx, tx, name, args...) })
}

// do is exec in a transaction of its own.
func (s *Store) do(ctx context.Context, name string, args ...any) error {
	return s.transact(ctx, func(tx transaction) error { return tx.exec(ctx, name, args...) })
}

// column lists one field of each element, for unnest.
func column[T, F any](elements []T, field func(T) F) []F {
	fields := make([]F, len(elements))
	for i, element := range elements {
		fields[i] = field(element)
	}
	return fields
}
