package event

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// Send publishes the records as they are, and returns nil only when Kafka has
// acknowledged them all. After an error some may have arrived or may still
// arrive, so their bytes must stay unchanged. Set [Config.Timeout] to bound
// the wait.
func (p *Publisher) Send(ctx context.Context, records []Record) error {
	return p.Begin(records).Wait(ctx)
}

// Delivery is records on their way to Kafka.
type Delivery struct {
	timeout time.Duration
	outcome chan error
}

// Begin is the first half of [Publisher.Send], for a caller that keeps several
// deliveries under way, in order. It does not block, and does not keep the slice.
func (p *Publisher) Begin(records []Record) *Delivery {
	delivery := &Delivery{timeout: p.config.Timeout, outcome: make(chan error, 1)}
	if len(records) == 0 {
		delivery.outcome <- nil
	}
	var waiting atomic.Int64
	waiting.Store(int64(len(records)))
	p.produce(records, func(err error) {
		if err != nil || waiting.Add(-1) == 0 {
			select {
			case delivery.outcome <- err:
			default: // an earlier failure is the answer
			}
		}
	})
	return delivery
}

// Wait returns nil when Kafka has acknowledged every record. Call it once.
func (d *Delivery) Wait(ctx context.Context) error {
	var silence <-chan time.Time
	if d.timeout > 0 {
		// The client never times out a batch that a broker may have written.
		silence = time.After(d.timeout + time.Second)
	}
	select {
	case err := <-d.outcome:
		return err
	case <-silence:
		return fmt.Errorf("no answer from Kafka in %s", d.timeout)
	case <-ctx.Done():
		return fmt.Errorf("wait for Kafka: %w", context.Cause(ctx))
	}
}
