package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// updateEach adds one in Postgres for each event, repeats included.
type updateEach struct{ db database }

func (u updateEach) count(ctx context.Context, e event) error {
	_, err := u.db.Exec(ctx, u.db.sql["add one"], e.Kind, e.Item, e.Time.Truncate(time.Hour))
	return err
}

func (u updateEach) polled(ctx context.Context, events int) error {
	_, err := u.db.Exec(ctx, u.db.sql["progress"], events)
	return err
}

const flushEvery = 5 * time.Second

// setnxEach asks Redis about each event, counts in memory and flushes in bulk.
type setnxEach struct {
	db    database
	redis redis.UniversalClient

	mutex   sync.Mutex
	deltas  map[itemHour]delta
	flushed time.Time
}

type itemHour struct {
	kind, item string
	hour       time.Time
}

type delta struct{ views, hits int64 }

func (s *setnxEach) count(ctx context.Context, e event) error {
	key := itemHour{e.Kind, e.Item, e.Time.Truncate(time.Hour)}
	first, err := s.redis.SetNX(ctx, fmt.Sprintf("%s:%s:%s:%d", e.Kind, e.Item, e.Viewer, key.hour.Unix()), 1, time.Hour).Result()
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	d := s.deltas[key]
	d.hits++
	if first {
		d.views++
	}
	s.deltas[key] = d
	return nil
}

// polled also flushes when the topic has gone quiet, so that a backlog's end is not kept waiting.
func (s *setnxEach) polled(ctx context.Context, events int) error {
	if len(s.deltas) == 0 || events > 0 && time.Since(s.flushed) < flushEvery {
		return nil
	}
	var kinds, items []string
	var hours []time.Time
	var views, hits []int64
	for key, d := range s.deltas {
		kinds, items, hours = append(kinds, key.kind), append(items, key.item), append(hours, key.hour)
		views, hits = append(views, d.views), append(hits, d.hits)
	}
	clear(s.deltas)
	s.flushed = time.Now()
	_, err := s.db.Exec(ctx, s.db.sql["add many"], kinds, items, hours, views, hits)
	return err
}
