// Command baseline is the two view counters that people write first, for the
// benchmark to measure. Neither stays exact through a crash.
package main

import (
	"context"
	"embed"
	"encoding/json"
	"time"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/schema"
)

//go:embed sql
var sqlFiles embed.FS

const (
	// atOnce is how many events are handled at a time, as by a pool of request handlers.
	atOnce     = 8
	quietAfter = 200 * time.Millisecond
)

type command struct {
	Design   string           `arg:"" enum:"update,setnx" help:"update: a statement for each event. setnx: a Redis round trip for each, and a flush every 5 s."`
	Group    string           `required:"" help:"The consumer group."`
	Kafka    connect.Kafka    `embed:""`
	Postgres connect.Postgres `embed:""`
	Redis    connect.Redis    `embed:""`
}

type event struct {
	Kind, Item, Viewer string
	Time               time.Time
}

// design is a way to count. Several calls of count run at once, but none beside polled.
type design interface {
	count(context.Context, event) error
	polled(ctx context.Context, events int) error
}

type database struct {
	*pgxpool.Pool
	sql schema.Statements
}

func main() {
	parsed := kong.Parse(&command{}, kong.DefaultEnvars("VIEWCOUNT"), kong.BindTo(context.Background(), (*context.Context)(nil)))
	parsed.FatalIfErrorf(parsed.Run())
}

func (c *command) Run(ctx context.Context) (err error) {
	var db database
	if db.sql, err = schema.Load(sqlFiles, "sql"); err != nil {
		return err
	}
	if db.Pool, err = pgxpool.New(ctx, c.Postgres.URL+"?pool_max_conns=8"); err != nil {
		return err
	}
	if _, err := db.Exec(ctx, db.sql["create"]); err != nil {
		return err
	}
	var counter design = updateEach{db}
	if c.Design == "setnx" {
		redis, err := c.Redis.Open(ctx)
		if err != nil {
			return err
		}
		counter = &setnxEach{db: db, redis: redis, deltas: map[itemHour]delta{}, flushed: time.Now()}
	}
	client, err := c.Kafka.Open(ctx, kgo.ConsumeTopics(c.Kafka.Topic), kgo.ConsumerGroup(c.Group))
	for err == nil {
		err = poll(ctx, client, counter)
	}
	return err
}

func poll(ctx context.Context, client *kgo.Client, counter design) error {
	wait, cancel := context.WithTimeout(ctx, quietAfter)
	defer cancel()
	records := client.PollRecords(wait, 10_000).Records()
	var group errgroup.Group
	for first := range atOnce {
		group.Go(func() error {
			for i := first; i < len(records); i += atOnce {
				var e event
				if err := json.Unmarshal(records[i].Value, &e); err != nil {
					return err
				}
				if err := counter.count(ctx, e); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return counter.polled(ctx, len(records))
}
