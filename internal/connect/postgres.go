package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Postgres says where the counter is kept.
type Postgres struct {
	URL          string `group:"Postgres" name:"postgres" default:"postgres://viewcount@127.0.0.1:15432/viewcount" placeholder:"URL" help:"Postgres, as psql takes it, with sslmode and so on (default: that of viewcount dev)."`
	PasswordFile string `group:"Postgres" name:"postgres-password-file" placeholder:"FILE" help:"Read the Postgres password from this file."`
	Schema       string `group:"Postgres" default:"viewcount" help:"The counter's schema."`
}

// Open returns a pool once the server has answered. Its connections hold no
// session state, so PgBouncer may stand between in transaction mode.
func (p Postgres) Open(ctx context.Context, maxConns int32) (*pgxpool.Pool, error) {
	config, err := p.config()
	if err != nil {
		return nil, err
	}
	config.MaxConns = maxConns
	// A connection that leads nowhere must neither be waited for, nor keep its place and its locks while pgx drains it.
	config.PingTimeout = cmp.Or(config.PingTimeout, 2*time.Second)
	config.BeforeClose = func(conn *pgx.Conn) {
		if conn.IsClosed() {
			_ = conn.PgConn().Conn().Close()
		}
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, fmt.Errorf("setting up the Postgres pool: %w", err)
	}
	address := net.JoinHostPort(config.ConnConfig.Host, strconv.Itoa(int(config.ConnConfig.Port)))
	ping := func(ctx context.Context) error {
		err := pool.Ping(ctx)
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			return failure // pgx says the same on several lines, one for each way it tried
		}
		return err
	}
	if err := (server{"Postgres", address, "--postgres", postgresTemporary}).await(ctx, ping); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

func (p Postgres) config() (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(p.URL)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read a file named in --postgres: %w", missing)
	}
	if err != nil || passwordSpills(p.URL) {
		return nil, errURL("--postgres", "postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=verify-full")
	}
	conn := config.ConnConfig
	if conn.Password, err = Secret(conn.Password, "--postgres-password-file", p.PasswordFile); err != nil {
		return nil, err
	}
	// Statements go unnamed, but their parameters' types are cached, so arrays still travel in binary.
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	conn.DialFunc = newDialer().DialContext
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 10*time.Second)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "viewcount")
	return config, nil
}

func postgresTemporary(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Class 53 is a lack of resources, such as connections; 57 is starting up or shutting down.
		return strings.HasPrefix(refusal.Code, "53") || strings.HasPrefix(refusal.Code, "57")
	}
	return networkFailure(err)
}
