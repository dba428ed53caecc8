// Package sink is the counter in Postgres: its schema, the flush, the journal, and the corrections.
package sink

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/viewcount/viewcount/internal/schema"
)

//go:embed sql/*.sql
var statements embed.FS

// Store reads and writes one counter. It is safe for concurrent use.
type Store struct {
	pool *pgxpool.Pool
	sql  schema.Statements
	Config
}

// Config says which counter a Store is for, and who uses it.
type Config struct {
	Schema string
	// Owner is the name under which a worker holds checkpoints.
	Owner string
	// Topic is the one that a worker was started on.
	Topic string
	// Timeout is how long a frozen process may hold a lock.
	Timeout time.Duration

	shadow string        // the prefix of a recount's tables
	answer time.Duration // how long to wait for a statement; 0 for ever
}

// NewWorkerStore returns a store that gives up on a server that has stopped answering.
func NewWorkerStore(pool *pgxpool.Pool, config Config) (*Store, error) {
	config.answer = config.Timeout + 30*time.Second
	return NewStore(pool, config)
}

// NewStore returns a store whose statements may take as long as they need.
func NewStore(pool *pgxpool.Pool, config Config) (*Store, error) {
	live := schema.Prefix(config.Schema)
	sql, err := schema.Load(statements, "sql", "own.", live+config.shadow, "live.", live)
	return &Store{pool: pool, sql: sql, Config: config}, err
}

// transaction runs named statements.
type transaction struct {
	pgx.Tx
	store *Store
}

// transact runs work in a transaction, again and again while it fails to get a lock: it has then surely rolled back.
func (s *Store) transact(ctx context.Context, work func(transaction) error) error {
	for {
		err := s.transactOnce(ctx, work)
		if !hasCode(err, pgerrcode.LockNotAvailable) && !hasCode(err, pgerrcode.DeadlockDetected) {
			return err
		}
		if err := s.endFrozenWriters(ctx); err != nil {
			return err
		}
	}
}

func (s *Store) transactOnce(ctx context.Context, work func(transaction) error) error {
	tx, err := s.begin(ctx, pgx.ReadCommitted, s.Timeout)
	if err != nil {
		return err
	}
	defer tx.rollback(ctx)
	if err := work(tx); err != nil {
		return err
	}
	ctx, cancel := s.untilAnswered(ctx)
	defer cancel()
	return named(tx.Commit(ctx))
}

// begin starts a transaction that Postgres ends if it stays idle for too long. With an idle of 0 it never does.
func (s *Store) begin(ctx context.Context, isolation pgx.TxIsoLevel, idle time.Duration) (transaction, error) {
	beginning, cancel := s.untilAnswered(ctx)
	defer cancel()
	begun, err := s.pool.BeginTx(beginning, pgx.TxOptions{IsoLevel: isolation})
	if err != nil {
		return transaction{}, named(err)
	}
	tx := transaction{begun, s}
	if err := tx.exec(ctx, "limit_transaction", milliseconds(s.Timeout/2), milliseconds(idle), s.application()); err != nil {
		tx.rollback(ctx)
		return transaction{}, err
	}
	return tx, nil
}

func (s *Store) endFrozenWriters(ctx context.Context) error {
	ctx, cancel := s.untilAnswered(ctx)
	defer cancel()
	_, err := s.pool.Exec(ctx, s.sql["end_frozen_writers"], s.application(), s.Timeout)
	return named(err)
}

func (s *Store) application() string { return "viewcount writing " + s.Schema }

func (s *Store) untilAnswered(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.answer == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, s.answer)
}

// rollback needs no check: pgx closes a connection that fails at it.
func (tx transaction) rollback(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = tx.Rollback(ctx)
}

// named says which server an error comes from.
func named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("postgres: %w", err)
}

func hasCode(err error, code string) bool {
	var server *pgconn.PgError
	return errors.As(err, &server) && server.Code == code
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
