package localstack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// accessRules let anybody on this machine in as viewcount, who owns one
// database and no more. A superuser can run programs, so others need a password.
const accessRules = `host all viewcount 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
`

// Postgres is a Server with a database and a role, both named viewcount.
// Its Kill is an immediate shutdown, from which it recovers as from a crash.
type Postgres struct {
	*process
	// Programs is the folder that holds initdb and postgres.
	Programs string
	password string
}

// URL logs in as viewcount, who is no superuser.
func (p *Postgres) URL() string {
	return postgresURL(p.Config)
}

func postgresURL(config Config) string {
	return "postgres://viewcount@" + config.Address() + "/viewcount"
}

// AdminURL logs in to the same database as the superuser.
func (p *Postgres) AdminURL() string {
	return p.adminURL("viewcount")
}

func (p *Postgres) adminURL(database string) string {
	return "postgres://postgres:" + p.password + "@" + p.Address() + "/" + database
}

// DataDir is the folder that a file-level backup copies.
func (p *Postgres) DataDir() string {
	return p.path("cluster/data")
}

// WriteFile puts a file, such as a key or pg_hba.conf, in the data folder for the server to read.
func (p *Postgres) WriteFile(name string, content []byte) error {
	path := filepath.Join(p.DataDir(), name)
	return errors.Join(os.WriteFile(path, content, 0o600), p.handOver(path))
}

// StartPostgres starts the installed Postgres, or else one that it fetches once.
// Data from an earlier start is opened by the version that wrote it. The
// settings are those of postgresql.conf.
func StartPostgres(ctx context.Context, config Config) (*Postgres, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	server := &Postgres{process: &process{Config: config, stopSignal: syscall.SIGINT, crashSignal: syscall.SIGQUIT}}
	server.ready = server.ensureDatabase
	home, err := server.prepareHome()
	if err != nil {
		return nil, err
	}
	written, err := os.ReadFile(filepath.Join(server.DataDir(), "PG_VERSION"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	programs, err := findPostgres(ctx, server.user, strings.TrimSpace(string(written)))
	if err != nil {
		return nil, fmt.Errorf("no Postgres for %s: %w", config.Dir, err)
	}
	server.Programs, server.name = programs.dir, fmt.Sprintf("Postgres %s (%s)", programs.version, programs.dir)
	if written == nil {
		if err := server.initialize(ctx, home); err != nil {
			return nil, err
		}
	}
	server.command = server.commandLine(home)
	return server, server.Start(ctx)
}

// prepareHome makes the folder that the server's user owns, and returns the path by which that user reaches it.
func (p *Postgres) prepareHome() (home string, err error) {
	home = p.path("cluster")
	if p.password, err = p.token("password"); err != nil {
		return "", err
	}
	if p.user, err = unprivilegedUser(); err != nil {
		return "", err
	}
	if err := os.MkdirAll(home, 0o700); err != nil || p.user == nil {
		return home, err
	}
	if err := p.handOver(home); err != nil || runtime.GOOS != "linux" {
		return home, err
	}
	// The folders above may be root's alone. An inherited descriptor leads past them.
	p.folder = home
	return "/proc/self/fd/4", nil
}

// unprivilegedUser is whom root must run Postgres as. It is nil for anybody else.
func unprivilegedUser() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("postgres does not run as root, and there is no other user to run it as: %w", err)
	}
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// handOver gives a file to the server's user.
func (p *Postgres) handOver(path string) error {
	if p.user == nil {
		return nil
	}
	return os.Lchown(path, int(p.user.Uid), int(p.user.Gid))
}

// initialize moves the data into place only when it is whole, so that an interrupted first start leaves none.
func (p *Postgres) initialize(ctx context.Context, home string) error {
	fresh, passwordFile := p.path("cluster/fresh"), p.path("cluster/password")
	err := errors.Join(os.RemoveAll(fresh), os.WriteFile(passwordFile, []byte(p.password), 0o600), p.handOver(passwordFile))
	if err != nil {
		return err
	}
	err = p.setUp(ctx, filepath.Join(p.Programs, "initdb"), "--pgdata", home+"/fresh", "--username", "postgres",
		"--pwfile", home+"/password", "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(fresh, "pg_hba.conf"), []byte(accessRules), 0o600); err != nil {
		return err
	}
	return errors.Join(os.Remove(passwordFile), os.Rename(fresh, p.DataDir()))
}

func (p *Postgres) commandLine(home string) []string {
	settings := map[string]string{"listen_addresses": loopback, "port": strconv.Itoa(p.Port), "unix_socket_directories": ""}
	maps.Copy(settings, p.Settings)
	command := []string{filepath.Join(p.Programs, "postgres"), "-D", home + "/data"}
	for name, value := range settings {
		command = append(command, "-c", name+"="+value)
	}
	return command
}

// ensureDatabase succeeds once the server answers and has the role and its database.
func (p *Postgres) ensureDatabase(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, p.adminURL("postgres")+"?sslmode=disable")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	const duplicateObject, duplicateDatabase = "42710", "42P04"
	for _, statement := range []string{"CREATE ROLE viewcount LOGIN", "CREATE DATABASE viewcount OWNER viewcount"} {
		err := conn.Exec(ctx, statement).Close()
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		if err != nil && (!refused || refusal.Code != duplicateObject && refusal.Code != duplicateDatabase) {
			return err
		}
	}
	return nil
}
