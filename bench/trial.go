//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/schema"
)

//go:embed sql
var sqlFiles embed.FS

const (
	trialFolder = "trial"
	pollEvery   = 25 * time.Millisecond
	stallLimit  = 3 * time.Minute
)

// trial is one contender reading one topic, with a new Redis and a new Postgres.
type trial struct {
	*rig
	contender contender
	backlog   *backlog
	group     string
	sql       schema.Statements

	redis    localstack.Server
	postgres *localstack.Postgres
	pool     *pgxpool.Pool

	processes []*process
	began     time.Time
	before    usage // at that time
}

// try starts a contender, calls watch, and then checks the contender's counts.
func (r *rig) try(ctx context.Context, c contender, b *backlog, watch func(*trial) error) error {
	command, err := c.family.command(ctx, r, c, b.workload)
	if err != nil {
		return err
	}
	t := &trial{rig: r, contender: c, backlog: b, group: "bench-" + rand.Text()[:8]}
	defer t.stop(ctx)
	if err := t.startServers(ctx); err != nil {
		return err
	}
	if err := t.startContender(command); err != nil {
		return err
	}
	if err = watch(t); err == nil {
		t.stopContender()
		err = c.family.check(ctx, t)
	}
	if err != nil {
		return fmt.Errorf("%s on %s: %w", c.name, b.name, err)
	}
	return nil
}

func (t *trial) startServers(ctx context.Context) (err error) {
	if t.sql, err = schema.Load(sqlFiles, "sql"); err != nil {
		return err
	}
	if err := os.RemoveAll(t.path(trialFolder)); err != nil {
		return err
	}
	// Kafka Streams holds a connection for each partition.
	settings := map[string]string{"shared_buffers": "1GB", "max_wal_size": "8GB", "max_connections": "300"}
	maps.Copy(settings, t.PostgresSetting)
	postgres, err := localstack.StartPostgres(ctx, localstack.Config{Dir: t.path(trialFolder, "postgres"), Settings: settings})
	if err != nil {
		return err
	}
	t.postgres = postgres
	redis, err := localstack.StartRedis(ctx, localstack.Config{Dir: t.path(trialFolder, "redis")})
	if err != nil {
		return err
	}
	t.redis = redis
	t.pool, err = pgxpool.New(ctx, postgres.URL())
	return err
}

func (t *trial) startContender(command []string) (err error) {
	servers := localstack.Stack{Kafka: t.kafka, Redis: t.redis, Postgres: t.postgres}
	environment := append(servers.Environment(), "VIEWCOUNT_TOPIC="+t.backlog.topic, "VIEWCOUNT_GROUP="+t.group)
	if err := t.cacheBacklog(); err != nil {
		return err
	}
	// What came before must not be paid for by this contender.
	runtime.GC()
	syscall.Sync()
	if t.before, err = t.usage(); err != nil {
		return err
	}
	t.began = time.Now()
	for i := range max(t.contender.copies, 1) {
		started, err := startProcess(command, environment, t.path(trialFolder, fmt.Sprintf("contender-%d.log", i+1)))
		if err != nil {
			return err
		}
		t.processes = append(t.processes, started)
	}
	return nil
}

// cacheBacklog reads the topic's files, so that no contender waits for a disk that another was spared.
func (t *trial) cacheBacklog() error {
	return filepath.WalkDir(t.path("kafka"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".log" || !strings.Contains(path, t.backlog.topic) {
			return nil //nolint:nilerr // the broker removes files of its own as it likes
		}
		segment, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, segment)
		return errors.Join(err, segment.Close())
	})
}

// number runs a statement that gives one number. Before the contender has made its tables, that is 0.
func (t *trial) number(ctx context.Context, statement string) (n int64, err error) {
	const undefinedTable = "42P01"
	err = t.pool.QueryRow(ctx, t.sql[statement]).Scan(&n)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == undefinedTable {
		return 0, nil
	}
	return n, err
}

// await polls a statement until it reaches goal. After each poll it calls sample, if that is set.
func (t *trial) await(ctx context.Context, statement string, goal int64, sample func() error) error {
	reached, moved := int64(0), time.Now()
	for {
		now, err := t.number(ctx, statement)
		if err == nil && sample != nil {
			err = sample()
		}
		if err != nil || now >= goal {
			return err
		}
		if now != reached {
			reached, moved = now, time.Now()
		} else if time.Since(moved) > stallLimit {
			return fmt.Errorf("stuck at %d of %d\n%s", reached, goal, t.processes[0].logTail())
		}
		for _, p := range t.processes {
			if p.ended() {
				return fmt.Errorf("ended (%s) at %d of %d\n%s", p.ProcessState, reached, goal, p.logTail())
			}
		}
		time.Sleep(pollEvery)
	}
}

// awaitCounts returns once the contender has written its last count.
func (t *trial) awaitCounts(ctx context.Context, sample func() error) error {
	family := t.contender.family
	return t.await(ctx, family.progress, family.goal(t.backlog.counts.Sum), sample)
}

func (t *trial) stopContender() {
	for _, p := range t.processes {
		p.kill()
	}
}

func (t *trial) stop(ctx context.Context) {
	t.stopContender()
	if t.pool != nil {
		t.pool.Close()
	}
	if t.redis != nil {
		t.redis.Kill()
	}
	if t.postgres != nil {
		t.postgres.Kill()
	}
	t.deleteOwnTopics(ctx)
}
