package sink

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/tern/v2/migrate"

	"github.com/viewcount/viewcount/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

// schemaVersion is the number of the last migration.
const schemaVersion = 1

// Migrate creates the schema or brings it up to date. Any number of processes may call it at once.
func Migrate(ctx context.Context, pool *pgxpool.Pool, name string) error {
	if version, err := storedVersion(ctx, pool, name); err != nil || version == schemaVersion {
		return err
	}
	// One transaction keeps tern's session lock on one backend, also behind PgBouncer.
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if err := createSchema(ctx, tx, name); err != nil {
			return err
		}
		return applyMigrations(ctx, tx.Conn(), name)
	})
	if err != nil {
		return fmt.Errorf("creating the tables of schema %q: %w", name, err)
	}
	return nil
}

// Check fails unless the schema holds a counter that this binary can read.
func Check(ctx context.Context, pool *pgxpool.Pool, name string) error {
	version, err := storedVersion(ctx, pool, name)
	switch {
	case err != nil:
		return err
	case version == 0:
		return NoCounterError{name}
	case version < schemaVersion:
		return fmt.Errorf("schema %q is from an older viewcount: start `viewcount run` once to migrate it", name)
	}
	return nil
}

// NoCounterError says that no worker has started on a schema yet.
type NoCounterError struct{ Schema string }

func (e NoCounterError) Error() string {
	return fmt.Sprintf("schema %q holds no counter: start `viewcount run` or `viewcount dev` first, or check --schema and --postgres", e.Schema)
}

func versionTable(name string) string { return schema.Prefix(name) + "schema_version" }

func storedVersion(ctx context.Context, pool *pgxpool.Pool, name string) (version int, err error) {
	var exists bool
	if err := pool.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", versionTable(name)).Scan(&exists); err != nil || !exists {
		return 0, err
	}
	if err := pool.QueryRow(ctx, "SELECT version FROM "+versionTable(name)).Scan(&version); err != nil {
		return 0, err
	}
	if version > schemaVersion {
		return 0, fmt.Errorf("schema %q has version %d, and this binary knows up to %d: upgrade viewcount", name, version, schemaVersion)
	}
	return version, nil
}

// createSchema looks first, since IF NOT EXISTS needs a right that a schema's mere owner lacks.
func createSchema(ctx context.Context, tx pgx.Tx, name string) error {
	const lock = `SET LOCAL idle_in_transaction_session_timeout = '10s';
		SELECT pg_advisory_xact_lock(hashtext('viewcount migration'))`
	if _, err := tx.Exec(ctx, lock); err != nil {
		return err
	}
	var exists bool
	if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", name).Scan(&exists); err != nil || exists {
		return err
	}
	_, err := tx.Exec(ctx, "CREATE SCHEMA "+pgx.Identifier{name}.Sanitize())
	return err
}

func applyMigrations(ctx context.Context, conn *pgx.Conn, name string) error {
	migrator, err := migrate.NewMigratorEx(ctx, conn, versionTable(name), &migrate.MigratorOptions{DisableTx: true})
	if err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	migrator.Data["schema"] = pgx.Identifier{name}.Sanitize()
	if err := migrator.LoadMigrations(files); err != nil {
		return err
	}
	return migrator.Migrate(ctx)
}
