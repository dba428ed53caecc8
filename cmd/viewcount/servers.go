package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/admin"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/sink"
)

// commandTimeout is how long a command that has frozen may keep the workers waiting.
const commandTimeout = 30 * time.Second

// servers are a command's connections. Kafka is left out if it has no brokers, and Redis if it is nil.
type servers struct {
	Kafka    connect.Kafka
	Postgres connect.Postgres
	Redis    *connect.Redis
	// kafkaMayBeDown is for commands that still have something to say without Kafka, and so do not wait for it.
	kafkaMayBeDown bool

	admin.Admin
	pool  *pgxpool.Pool
	redis redis.UniversalClient
	kafka *kgo.Client
}

// connect reaches all servers at once, so that wrong credentials for one are not hidden by the wait for another.
func (s *servers) connect(ctx context.Context, connections int32) error {
	attempts, waiting := errgroup.WithContext(ctx)
	attempts.Go(func() (err error) {
		s.pool, err = s.Postgres.Open(waiting, connections)
		return err
	})
	if s.Redis != nil {
		attempts.Go(func() (err error) {
			s.redis, err = s.Redis.Open(waiting)
			s.Claims = dedup.New(s.redis, s.Postgres.Schema)
			return err
		})
	}
	if len(s.Kafka.Brokers) > 0 && !s.kafkaMayBeDown {
		attempts.Go(func() (err error) {
			s.kafka, err = s.Kafka.Open(waiting)
			return err
		})
	}
	return attempts.Wait()
}

// act runs a command on a counter that exists.
func (s servers) act(ctx context.Context, command func(*servers) error) (err error) {
	defer s.close()
	if err := s.connect(ctx, 6); err != nil {
		return err
	}
	if err := sink.Check(ctx, s.pool, s.Postgres.Schema); err != nil {
		return err
	}
	if s.Store, err = sink.NewStore(s.pool, sink.Config{Schema: s.Postgres.Schema, Timeout: commandTimeout}); err != nil {
		return err
	}
	counter, err := s.Store.Counter(ctx)
	if err != nil {
		return err
	}
	if err := counter.CheckTopic(s.Postgres.Schema, s.Kafka.Topic); err != nil {
		return err
	}
	if len(s.Kafka.Brokers) > 0 {
		if err := s.useTopic(counter.Topic); err != nil {
			return err
		}
	}
	s.Out = os.Stdout
	return command(&s)
}

func (s *servers) useTopic(name string) error {
	options, err := s.Kafka.Options()
	if err == nil && s.kafka == nil {
		s.kafka, err = kgo.NewClient(options...)
	}
	s.Topic = kafka.NewTopic(s.kafka, options, name, s.Memory)
	return err
}

func (s *servers) ping(ctx context.Context) error {
	if err := s.pool.Ping(ctx); err != nil {
		return fmt.Errorf("postgres: %w", err)
	}
	if err := s.redis.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("redis: %w", err)
	}
	return nil
}

func (s *servers) close() {
	if s.pool != nil {
		s.pool.Close()
	}
	if s.redis != nil {
		_ = s.redis.Close() // nothing is left to send
	}
	if s.kafka != nil {
		s.kafka.Close()
	}
}
