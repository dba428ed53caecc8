//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/internal/recount"
)

type latencyScenario struct {
	Rate int           `default:"100000" help:"Events a second."`
	For  time.Duration `default:"30s" help:"How long to keep that up."`
}

// sighting is a partition's checkpoint as a reader saw it.
type sighting struct {
	at   time.Time
	next int64
}

func (s latencyScenario) Validate() error {
	if s.Rate < 1 || s.For < time.Second {
		return errors.New("--rate must be at least 1, and --for at least 1s")
	}
	return nil
}

func (s latencyScenario) Run(ctx context.Context, r *rig) error {
	traffic := r.recent(int(s.For.Seconds()) * s.Rate)
	traffic.Rate = s.Rate
	var rows [][]any
	for run := range r.Runs {
		err := r.tryLive(ctx, "latency", []recount.Workload{traffic}, func(t *trial) error {
			took, sightings, err := t.publishAndWatch(ctx, traffic)
			if err != nil {
				return err
			}
			delays, err := t.delays(ctx, sightings, traffic.Events)
			row := []any{run + 1, int(float64(traffic.Events) / took.Seconds())}
			for _, percent := range []int{50, 90, 99, 100} {
				row = append(row, delays[(len(delays)-1)*percent/100].Milliseconds())
			}
			rows = append(rows, row)
			return err
		})
		if err != nil {
			return err
		}
	}
	title := fmt.Sprintf("Milliseconds from an event's publishing until a reader, who looks every %s, sees its checkpoint.", pollEvery)
	return printTable(title, []string{"RUN", "SENT A SECOND", "P50", "P90", "P99", "MOST"}, rows)
}

// publishAndWatch returns how long publishing took, and each partition's sightings in order.
func (t *trial) publishAndWatch(ctx context.Context, traffic recount.Workload) (took time.Duration, _ map[int32][]sighting, _ error) {
	sightings := map[int32][]sighting{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		began := time.Now()
		defer func() { took = time.Since(began) }()
		return traffic.Publish(ctx, t.topic(t.backlog.topic))
	})
	group.Go(func() error {
		return t.awaitCounts(ctx, func() error {
			var partition int32
			var next int64
			rows, _ := t.pool.Query(ctx, t.sql["each checkpoint"])
			_, err := pgx.ForEachRow(rows, []any{&partition, &next}, func() error {
				sightings[partition] = append(sightings[partition], sighting{time.Now(), next})
				return nil
			})
			return err
		})
	})
	err := group.Wait()
	return took, sightings, err
}

// delays reads the topic afterwards, and gives every record's wait in rising order.
// A record's timestamp is the moment it was handed to the producer.
func (t *trial) delays(ctx context.Context, sightings map[int32][]sighting, events int) ([]time.Duration, error) {
	delays := make([]time.Duration, events)
	client, err := t.topic("").Open(ctx, kgo.ConsumeTopics(t.backlog.topic))
	if err != nil {
		return delays, err
	}
	defer client.Close()
	for read := 0; read < events; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return delays, err
		}
		for record := range fetches.RecordsAll() {
			seen := sightings[record.Partition]
			first := sort.Search(len(seen), func(i int) bool { return seen[i].next > record.Offset })
			delays[read] = seen[first].at.Sub(record.Timestamp)
			read++
		}
	}
	slices.Sort(delays)
	return delays, nil
}
