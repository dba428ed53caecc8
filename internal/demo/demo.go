// Package demo publishes the traffic of an imaginary site, for `viewcount dev --demo`.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/connect"
)

const (
	history      = 7 * 24 * time.Hour
	pastPerHour  = 600
	liveInterval = 200 * time.Millisecond
	livePerTick  = 2
)

// Run publishes until the context ends. An empty topic first gets a week of history.
func Run(ctx context.Context, topic connect.Kafka) error {
	publisher, err := event.NewPublisher(event.Config{Brokers: topic.Brokers, Topic: topic.Topic})
	if err != nil {
		return err
	}
	traffic := traffic{newSite(rand.Uint64()), publisher}
	err = traffic.backfill(ctx, topic)
	for err == nil {
		err = traffic.publish(ctx, time.Now(), 0, traffic.site.random.IntN(2*livePerTick+1))
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(liveInterval):
		}
	}
	_ = publisher.Close(ctx) // nobody misses an imaginary view
	if ctx.Err() != nil {
		return nil //nolint:nilerr // told to stop
	}
	return fmt.Errorf("publishing demo traffic: %w", err)
}

type traffic struct {
	site      *site
	publisher *event.Publisher
}

func (t traffic) backfill(ctx context.Context, topic connect.Kafka) error {
	if empty, err := isEmpty(ctx, topic); err != nil || !empty {
		return err
	}
	now := time.Now()
	for hour := now.Add(-history); hour.Before(now); hour = hour.Add(time.Hour) {
		// Busiest in the evening, and no two hours alike.
		rhythm := 1 + 0.6*math.Cos(2*math.Pi*float64(hour.Hour()-18)/24)
		events := pastPerHour * rhythm * (0.85 + 0.3*t.site.random.Float64())
		if err := t.publish(ctx, hour, time.Hour, int(events)); err != nil {
			return err
		}
	}
	return nil
}

// publish spreads so many events over a stretch of time.
func (t traffic) publish(ctx context.Context, from time.Time, span time.Duration, events int) (err error) {
	records := make([]event.Record, events)
	for i := range records {
		view := t.site.visit(from.Add(span / time.Duration(events) * time.Duration(i)))
		if records[i], err = view.Record(); err != nil {
			return err
		}
	}
	return t.publisher.Send(ctx, records)
}

func isEmpty(ctx context.Context, topic connect.Kafka) (bool, error) {
	client, err := topic.Open(ctx)
	if err != nil {
		return false, err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic.Topic)
	var records int64
	ends.Each(func(end kadm.ListedOffset) { records += end.Offset })
	return records == 0, errors.Join(err, ends.Error())
}
