//go:build linux

package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/recount"
)

//go:embed history.sql
var history string

const itemCount = 1_000_000

// rig is the servers, a worker and, once a scenario asks for it, viewcount serve.
type rig struct {
	settings
	stack    *localstack.Stack
	pool     *pgxpool.Pool
	binary   string
	address  string
	servePID int
	undo     []func()
	results  [][]any
}

func (r *rig) report(what, measured, goal string) {
	r.results = append(r.results, []any{what, measured, goal})
}

func (r *rig) open(ctx context.Context) (err error) {
	if r.Data == "" {
		if r.Data, err = os.MkdirTemp("", "viewcount-bench-"); err != nil {
			return err
		}
		r.undo = append(r.undo, func() { _ = os.RemoveAll(r.Data) })
	}
	r.binary = filepath.Join(r.Data, "viewcount")
	build := exec.CommandContext(ctx, "go", "build", "-o", r.binary, "github.com/viewcount/viewcount/cmd/viewcount")
	build.Stderr = os.Stderr
	if err := errors.Join(build.Run(), localstack.UseTools()); err != nil {
		return err
	}
	if err := r.startServers(ctx); err != nil {
		return err
	}
	if _, err := r.start("run"); err != nil {
		return err
	}
	if err := r.await(ctx, "SELECT count(*) > 0 FROM viewcount.checkpoints WHERE flushed_at > now() - interval '3 seconds'"); err != nil {
		return err
	}
	return r.load(ctx)
}

func (r *rig) startServers(ctx context.Context) (err error) {
	postgres := localstack.Config{Settings: map[string]string{"shared_buffers": "1GB", "max_wal_size": "8GB"}}
	if r.stack, err = localstack.Start(ctx, localstack.Options{Dir: r.Data, Real: true, Postgres: postgres}); err != nil {
		return err
	}
	r.undo = append(r.undo, r.stack.Stop)
	err = localstack.CreateTopic(ctx, r.stack.Kafka.Address(), connect.DefaultTopic, 8, nil)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	if r.pool, err = (connect.Postgres{URL: r.stack.Postgres.URL()}).Open(ctx, 1); err == nil {
		r.undo = append(r.undo, r.pool.Close)
	}
	return err
}

func (r *rig) close() {
	for _, undo := range slices.Backward(r.undo) {
		undo()
	}
}

func (r *rig) load(ctx context.Context) error {
	var loaded bool
	if err := r.pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM viewcount.totals)").Scan(&loaded); err != nil || loaded {
		return err
	}
	slog.Info("making 30 days of history")
	for _, statement := range []string{"BEGIN;" + history + "COMMIT", "VACUUM ANALYZE viewcount.hourly, viewcount.totals"} {
		if _, err := r.pool.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.binary, args...)
	cmd.Env = append(append(os.Environ(), r.stack.Environment()...), "PGAPPNAME="+args[0])
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start runs a command until the rig closes.
func (r *rig) start(args ...string) (pid int, err error) {
	log, err := os.Create(filepath.Join(r.Data, args[0]+".log"))
	if err != nil {
		return 0, err
	}
	defer log.Close()
	cmd := r.command(args...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	r.undo = append(r.undo, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	return cmd.Process.Pid, nil
}

func (r *rig) await(ctx context.Context, condition string) error {
	return poll(ctx, func() (met bool, err error) {
		err = r.pool.QueryRow(ctx, condition).Scan(&met)
		return met, err
	})
}

func poll(ctx context.Context, check func() (bool, error)) error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		met, err := check()
		if met {
			return nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errors.Join(errors.New("gave up waiting; see the logs under --data"), ctx.Err(), err)
		}
	}
}

func (r *rig) counted(ctx context.Context) (records int64, err error) {
	err = r.pool.QueryRow(ctx, "SELECT sum(records) FROM viewcount.checkpoints").Scan(&records)
	return records, err
}

// whileCounting runs measure while events come at a rate, or at full speed if that is 0.
func (r *rig) whileCounting(ctx context.Context, rate int, measure func() error) error {
	before, err := r.counted(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	traffic := recount.Workload{
		Seed: uint64(began.Unix()), Events: 1e9, Items: itemCount, Zipf: 1.1, Repeats: 0.3, Keyed: true,
		Start: began, Span: time.Minute, Rate: rate,
	}
	publishing, stop := context.WithCancel(ctx)
	published := make(chan error)
	go func() {
		published <- traffic.Publish(publishing, connect.Kafka{Brokers: []string{r.stack.Kafka.Address()}, Topic: connect.DefaultTopic})
	}()
	err = measure()
	stop()
	if failed := <-published; !errors.Is(failed, context.Canceled) {
		err = errors.Join(err, failed)
	}
	after, countErr := r.counted(ctx)
	r.report("  meanwhile, counted", fmt.Sprintf("%.0f events/s", float64(after-before)/time.Since(began).Seconds()), "")
	return errors.Join(err, countErr)
}
