package localstack

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// StartPgBouncer puts PgBouncer, in transaction mode, before a Postgres.
// It returns the URL that leads through it. The settings are those of pgbouncer.ini.
func StartPgBouncer(ctx context.Context, config Config, behind *Postgres) (server Server, url string, err error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian's is off a plain user's PATH
	}
	if err := config.prepare(); err != nil {
		return nil, "", err
	}
	settings := map[string]string{
		"listen_addr": loopback, "listen_port": strconv.Itoa(config.Port), "unix_socket_dir": "",
		"auth_type": "any", "pool_mode": "transaction",
		"server_round_robin": "1", // so that a client that leans on its session fails soon
		"server_login_retry": "1",
	}
	if os.Geteuid() == 0 {
		settings["user"] = "nobody"
	}
	maps.Copy(settings, config.Settings)
	header := fmt.Sprintf("[databases]\nviewcount = host=%s port=%d user=viewcount\n[pgbouncer]\n", loopback, behind.Port)
	if err := os.WriteFile(config.path("pgbouncer.ini"), []byte(header+formatSettings(" = ", settings)), 0o600); err != nil {
		return nil, "", err
	}
	url = postgresURL(config)
	server = &process{
		Config:      config,
		name:        "PgBouncer",
		command:     []string{program, config.path("pgbouncer.ini")},
		stopSignal:  syscall.SIGQUIT,
		crashSignal: syscall.SIGKILL,
		ready: func(ctx context.Context) error {
			conn, err := pgconn.Connect(ctx, url)
			if err != nil {
				return err
			}
			return conn.Close(ctx)
		},
	}
	return server, url, server.Start(ctx)
}
