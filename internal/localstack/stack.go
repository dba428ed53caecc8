package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Options describe a Stack.
type Options struct {
	Dir string
	// Real asks for Apache Kafka and an installed Redis, and fails without them.
	Real bool
	// Each of these may give a port and settings. Its folder is under Dir.
	Kafka, Postgres, Redis Config
}

// Stack is the three servers that viewcount needs.
type Stack struct {
	Kafka, Redis Server
	Postgres     *Postgres
	lock         *os.File
}

// Start brings up all three servers, or none. It refuses a folder that another Stack is using.
func Start(ctx context.Context, options Options) (*Stack, error) {
	lock, err := lockFolder(options.Dir)
	if err != nil {
		return nil, err
	}
	under := func(name string, config Config) Config {
		config.Dir = filepath.Join(options.Dir, name)
		return config
	}
	startKafka, startRedis := Starters(options.Real)
	stack := &Stack{lock: lock}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		stack.Kafka, err = startKafka(ctx, under("kafka", options.Kafka))
		return err
	})
	group.Go(func() (err error) {
		stack.Postgres, err = StartPostgres(ctx, under("postgres", options.Postgres))
		return err
	})
	group.Go(func() (err error) {
		stack.Redis, err = startRedis(ctx, under("redis", options.Redis))
		return err
	})
	if err := group.Wait(); err != nil {
		stack.Stop()
		return nil, err
	}
	return stack, nil
}

// Starter starts one kind of server.
type Starter func(context.Context, Config) (Server, error)

// Starters picks either the real Kafka and Redis, or what any machine can run.
func Starters(realServers bool) (kafka, redis Starter) {
	if realServers {
		return StartKafka, StartRedis
	}
	return StartFakeKafka, func(ctx context.Context, config Config) (Server, error) {
		server, err := StartRedis(ctx, config)
		if errors.Is(err, ErrNoRedis) {
			return StartMiniredis(ctx, config)
		}
		return server, err
	}
}

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another copy is already running on %s; use that one, or stop it first", dir)
		}
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return lock, nil
}

// Environment is the variables that point a viewcount command at the servers.
func (s *Stack) Environment() []string {
	return []string{
		"VIEWCOUNT_BROKERS=" + s.Kafka.Address(),
		"VIEWCOUNT_POSTGRES=" + s.Postgres.URL(),
		"VIEWCOUNT_REDIS=redis://" + s.Redis.Address(),
	}
}

// Wait returns the cause if a server ends by itself, or nil when the context does.
func (s *Stack) Wait(ctx context.Context) (err error) {
	select {
	case err = <-s.Kafka.Failed():
	case err = <-s.Postgres.Failed():
	case err = <-s.Redis.Failed():
	case <-ctx.Done():
	}
	return err
}

// Stop shuts the servers down and frees the folder.
func (s *Stack) Stop() {
	if s.Kafka != nil {
		s.Kafka.Stop()
	}
	if s.Redis != nil {
		s.Redis.Stop()
	}
	if s.Postgres != nil {
		s.Postgres.Stop()
	}
	_ = s.lock.Close()
}

// UseTools puts the programs that .ci/install provides on this process's PATH, after the user's own.
func UseTools() error {
	tools := os.Getenv("VIEWCOUNT_TOOLS")
	if tools == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		tools = filepath.Join(home, ".cache", "viewcount", "tools")
	}
	return os.Setenv("PATH", os.Getenv("PATH")+string(filepath.ListSeparator)+filepath.Join(tools, "bin"))
}
