// Package query reads a counter: counts, rankings, history and the state of its pipeline.
// The command line and the HTTP API both answer from it, and it needs no right but SELECT.
package query

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/schema"
	"github.com/viewcount/viewcount/sink"
)

//go:embed sql
var sqlFiles embed.FS

// Reader reads one counter. It is safe for concurrent use.
type Reader struct {
	pool   *pgxpool.Pool
	schema string
	sql    schema.Statements
}

// Open fails with sink.NoCounterError until a worker has created the schema.
func Open(ctx context.Context, pool *pgxpool.Pool, name string) (*Reader, error) {
	reader, err := NewReader(pool, name)
	if err != nil {
		return nil, err
	}
	return reader, reader.Check(ctx)
}

// NewReader is Open for a caller that may start before the schema exists.
func NewReader(pool *pgxpool.Pool, name string) (*Reader, error) {
	statements, err := schema.Load(sqlFiles, "sql", "{schema}.", schema.Prefix(name))
	return &Reader{pool: pool, schema: name, sql: statements}, err
}

// Check fails unless the schema is one that this binary can read.
func (r *Reader) Check(ctx context.Context) error {
	return sink.Check(ctx, r.pool, r.schema)
}

// InvalidError is a question that cannot be answered as it was asked.
type InvalidError struct{ error }

// Invalidf returns an InvalidError.
func Invalidf(format string, args ...any) error {
	return InvalidError{fmt.Errorf(format, args...)}
}

// Counter is what a schema counts, and by which rules.
type Counter struct {
	Schema    string      `json:"schema"`
	Topic     string      `json:"topic"`
	Group     string      `json:"group"`
	Rules     rules.Rules `json:"rules"`
	Revision  int64       `json:"revision"`
	CreatedAt time.Time   `json:"created_at"`
	AsOf      time.Time   `json:"as_of"` // by Postgres's clock, like the other stored times

	// AddressSecret keys the hashes of visitors' addresses. It is the same in every process.
	AddressSecret []byte `json:"-"`
}

// Edition names a stretch of a counter's life in which counts only grow.
type Edition struct{ created, revision int64 }

// Edition changes with each rebuild, import or erase.
func (c Counter) Edition() Edition { return Edition{c.CreatedAt.UnixMicro(), c.Revision} }

// Counter fails with sink.NoCounterError until a worker has stored its rules.
func (r *Reader) Counter(ctx context.Context) (Counter, error) {
	return r.counter(ctx, r.pool)
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func (r *Reader) counter(ctx context.Context, db querier) (Counter, error) {
	c := Counter{Schema: r.schema}
	err := db.QueryRow(ctx, r.sql["counter"]).Scan(&c.Topic, &c.Group, &c.Rules, &c.Revision, &c.CreatedAt, &c.AsOf, &c.AddressSecret)
	return c, r.explain(err)
}

// explain words the errors of a schema that no worker has set up yet.
func (r *Reader) explain(err error) error {
	const undefinedTable = "42P01"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if errors.Is(err, pgx.ErrNoRows) || refused && refusal.Code == undefinedTable {
		return sink.NoCounterError{Schema: r.schema}
	}
	return err
}

// snapshot shows read the counter and its tables at one moment, so that a rebuild is seen whole or not at all.
func (r *Reader) snapshot(ctx context.Context, read func(pgx.Tx, Counter) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, r.pool, options, func(tx pgx.Tx) error {
		counter, err := r.counter(ctx, tx)
		if err != nil {
			return err
		}
		return read(tx, counter)
	})
}

// collect reads a statement's rows into structs whose fields stand in the order of its columns.
func collect[T any](ctx context.Context, db querier, sql string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
