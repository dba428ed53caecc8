package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/admin"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/internal/monitor"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/sink"
)

// workerConnections serve the claimer, the flusher, the closing of windows and the health check.
const workerConnections = 4

// workerFlags tune a worker.
type workerFlags struct {
	StartFrom      admin.Origin  `default:"earliest" placeholder:"earliest" help:"Where a new counter starts: earliest, latest, a time, or PARTITION:OFFSET,…."`
	FlushInterval  time.Duration `default:"1s" placeholder:"1s" help:"How often counts go to Postgres. It stretches to 5s while catching up."`
	SessionTimeout time.Duration `default:"30s" placeholder:"30s" help:"How long a silent worker keeps its partitions and its locks."`
	LateLimit      rules.Span    `default:"30d" placeholder:"30d" help:"A window closes this long after both its end and its last event's arrival."`
	Memory         memoryFlag    `embed:""`

	Group           string `placeholder:"NAME" help:"The consumer group (default: the counter's own, or else the schema's name)."`
	GroupProtocol   string `enum:"classic,consumer" default:"classic" placeholder:"classic" help:"classic (cooperative), or consumer (KIP-848, for Kafka 4)."`
	GroupInstanceID string `name:"group-instance-id" placeholder:"NAME" help:"Makes the worker a static member, whose restart causes no rebalance."`
}

type runCommand struct {
	Listen   string           `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where to serve /healthz, /readyz and /metrics (default: a free port on loopback)."`
	Worker   workerFlags      `embed:""`
	Rules    rules.Flags      `embed:""`
	Kafka    connect.Kafka    `embed:""`
	Postgres connect.Postgres `embed:""`
	Redis    connect.Redis    `embed:""`
}

func (f *workerFlags) Validate() error {
	switch {
	case f.FlushInterval < 10*time.Millisecond || f.FlushInterval > time.Hour:
		return errors.New("--flush-interval must be from 10ms to 1h")
	case f.SessionTimeout < time.Second || f.SessionTimeout > 30*time.Minute:
		return errors.New("--session-timeout must be from 1s to 30m")
	case f.LateLimit == rules.Off:
		return errors.New("--late-limit must be a length of time, or forever")
	}
	return nil
}

func (c *runCommand) Run(ctx context.Context) error {
	if _, err := c.Rules.Apply(rules.Default()); err != nil {
		return usageError{err}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w: give another --listen", err)
	}
	defer func() { _ = listener.Close() }()
	servers := servers{Kafka: c.Kafka, Postgres: c.Postgres, Redis: &c.Redis}
	servers.Memory = c.Worker.Memory.limitHeap()
	defer servers.close()
	counter, err := c.start(ctx, &servers)
	if ctx.Err() != nil {
		return nil // told to stop while waiting for a server
	} else if err != nil {
		return err
	}
	slog.Info("worker started", "topic", counter.Topic, "group", counter.Group, "schema", c.Postgres.Schema, "listen", "http://"+listener.Addr().String())
	return c.work(ctx, &servers, counter, listener)
}

// start connects, and creates or migrates what is missing.
func (c *runCommand) start(ctx context.Context, s *servers) (counter sink.Counter, err error) {
	if err := s.connect(ctx, workerConnections); err != nil {
		return counter, err
	}
	if err := sink.Migrate(ctx, s.pool, c.Postgres.Schema); err != nil {
		return counter, err
	}
	host, _ := os.Hostname() // without one, the process id will do
	owner := cmp.Or(c.Worker.GroupInstanceID, fmt.Sprintf("%s/%d", host, os.Getpid()))
	if s.Store, err = sink.NewWorkerStore(s.pool, sink.Config{Schema: c.Postgres.Schema, Owner: owner, Timeout: c.Worker.SessionTimeout}); err != nil {
		return counter, err
	}
	if counter, err = s.Store.Counter(ctx); err != nil && !errors.As(err, new(sink.NoCounterError)) {
		return counter, err
	}
	topic := cmp.Or(c.Kafka.Topic, counter.Topic, connect.DefaultTopic)
	s.Store.Topic = topic
	if err := s.useTopic(topic); err != nil {
		return counter, err
	}
	return s.Ensure(ctx, admin.Start{Topic: topic, Group: c.Worker.Group, Rules: c.Rules, From: c.Worker.StartFrom})
}

func (c *runCommand) work(ctx context.Context, s *servers, counter sink.Counter, listener net.Listener) error {
	health := monitor.New()
	member := &kafka.Member{
		Topic: s.Topic, Group: counter.Group, InstanceID: c.Worker.GroupInstanceID,
		ServerSide: c.Worker.GroupProtocol == "consumer", SessionTimeout: c.Worker.SessionTimeout, Watcher: health,
	}
	worker := &aggregator.Worker{
		Log: s.Topic, Store: s.Store, Claims: s.Claims, Committer: member, Observer: health,
		FlushInterval: c.Worker.FlushInterval, Memory: s.Memory, Now: time.Now, Random: aggregator.RandomID,
	}
	server := &http.Server{Handler: health.Handler(), ReadHeaderTimeout: 5 * time.Second, IdleTimeout: 2 * time.Minute}
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	jobs.Go(func() error { return errors.Join(member.Run(ctx, worker.Count), server.Close()) })
	jobs.Go(func() error {
		health.Watch(ctx, s.ping, worker.Abort, c.Worker.FlushInterval)
		return nil
	})
	jobs.Go(func() error {
		s.KeepClosingWindows(ctx, c.Worker.LateLimit)
		return nil
	})
	return jobs.Wait()
}
