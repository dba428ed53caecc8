package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/demo"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/web"
)

const devPartitions = 4

type devCommand struct {
	Data string `type:"path" placeholder:"DIR" help:"Where to keep the events and counts (default: ~/.local/share/viewcount)."`
	Demo bool   `help:"Add the traffic of an imaginary site."`

	KafkaPort    uint16 `default:"19092" help:"The broker's port. 0 picks a free one."`
	PostgresPort uint16 `default:"15432" help:"Postgres's port. 0 picks a free one."`
	RedisPort    uint16 `default:"16379" help:"Redis's port. 0 picks a free one."`
	Topic        string `default:"views" help:"The topic to create and count."`
	Schema       string `default:"viewcount" help:"The counter's schema."`

	Settings web.Settings `embed:""`
	Worker   workerFlags  `embed:""`
	Rules    rules.Flags  `embed:""`
}

func (c *devCommand) Run(ctx context.Context) error {
	if _, err := c.Rules.Apply(rules.Default()); err != nil {
		return usageError{err}
	}
	stack, err := c.startServers(ctx)
	if err == nil {
		defer stack.Stop() // after the worker's last flush
		err = c.count(ctx, stack)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; if another `viewcount dev` or compose.yaml is running, use it or stop it, "+
			"or else change --kafka-port, --postgres-port, --redis-port or --listen", err)
	}
	return err
}

func (c *devCommand) startServers(ctx context.Context) (*localstack.Stack, error) {
	if c.Data == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, usagef("%w; give --data", err)
		}
		c.Data = filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "viewcount")
	}
	return localstack.Start(ctx, localstack.Options{
		Dir:      c.Data,
		Kafka:    localstack.Config{Port: int(c.KafkaPort)},
		Postgres: localstack.Config{Port: int(c.PostgresPort)},
		Redis:    localstack.Config{Port: int(c.RedisPort)},
	})
}

// count runs a worker, the API and the demo until one of them, or a server, fails.
func (c *devCommand) count(ctx context.Context, stack *localstack.Stack) error {
	if err := localstack.CreateTopic(ctx, stack.Kafka.Address(), c.Topic, devPartitions, nil); err != nil {
		return err
	}
	worker := &runCommand{
		Listen: "127.0.0.1:0", Worker: c.Worker, Rules: c.Rules,
		Kafka:    connect.Kafka{Brokers: []string{stack.Kafka.Address()}, Topic: c.Topic},
		Postgres: connect.Postgres{URL: stack.Postgres.URL(), Schema: c.Schema},
		Redis:    connect.Redis{URL: "redis://" + stack.Redis.Address()},
	}
	// As a static member, it need not wait out the session of a copy that was killed.
	worker.Worker.GroupInstanceID = cmp.Or(c.Worker.GroupInstanceID, "dev")
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() error { return worker.Run(ctx) })
	jobs.Go(func() error { return stack.Wait(ctx) })
	jobs.Go(func() error {
		pool, err := worker.Postgres.Open(ctx, 1)
		if err != nil {
			return err
		}
		defer pool.Close()
		reader, err := awaitCounter(ctx, pool, c.Schema)
		if err != nil {
			return err
		}
		api, err := (&serveCommand{Settings: c.Settings, Postgres: worker.Postgres, Kafka: worker.Kafka}).open(ctx)
		if err != nil {
			return err
		}
		jobs.Go(func() error { return api.Serve(ctx) })
		if err := c.welcome(stack, worker, api.URL()); err != nil || !c.Demo {
			return err
		}
		jobs.Go(func() error { return demo.Run(ctx, worker.Kafka) })
		showTotals(ctx, reader)
		return nil
	})
	return jobs.Wait()
}

// awaitCounter returns once the worker has made the counter, so that reads work.
func awaitCounter(ctx context.Context, pool *pgxpool.Pool, schema string) (*query.Reader, error) {
	for ctx.Err() == nil {
		reader, err := query.Open(ctx, pool, schema)
		if err == nil {
			_, err = reader.Counter(ctx)
		}
		if err == nil {
			return reader, nil
		}
		time.Sleep(50 * time.Millisecond) // if the fault lasts, the worker meets it too and reports it
	}
	return nil, ctx.Err()
}
