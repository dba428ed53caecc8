package event

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	// ErrBufferFull means that Kafka is down or slow, and the buffer has reached its bound.
	ErrBufferFull = errors.New("the buffer is full, since Kafka is not taking events")
	// ErrClosed means that the publisher was closed before Kafka took the event.
	ErrClosed = errors.New("the publisher is closed")
)

const (
	devBroker          = "127.0.0.1:19092"
	defaultBufferBytes = 32 << 20
	smallestEventBytes = 64 // turns the bound in bytes into one in records, which cost memory too
	dropLogInterval    = 10 * time.Second
)

// Config sets up a [Publisher]. Its zero value publishes to `viewcount dev`.
type Config struct {
	Brokers []string // default: 127.0.0.1:19092
	Topic   string   // default: views

	// Kafka holds further client options, such as TLS and SASL. They overrule the publisher's own.
	Kafka []kgo.Opt

	// BufferBytes bounds the encoded events that wait for Kafka. Default: 32 MiB.
	BufferBytes int

	// Timeout is how long an event may wait for Kafka, at least a second.
	// Default: until the publisher is closed.
	Timeout time.Duration

	// OnDrop hears of each view that Publish took and Kafka did not. It may run
	// on several goroutines at once, and must neither block nor call the
	// publisher. By default drops are logged with slog, at most every ten seconds.
	OnDrop func(View, error)
}

// Stats counts what became of the valid events that a publisher was given.
type Stats struct {
	Published int64 // acknowledged by Kafka
	Buffered  int64 // waiting for Kafka
	Dropped   int64 // given up
}

// Publisher writes events to Kafka in compressed, idempotent batches.
// It is safe for concurrent use.
type Publisher struct {
	config Config
	client *kgo.Client

	closing sync.RWMutex // lets nothing join pending once Close waits on it
	closed  bool
	pending sync.WaitGroup

	published, dropped atomic.Int64
	lastDropLog        atomic.Int64 // Unix nanoseconds
}

// NewPublisher connects in the background, so a program can start while Kafka is down.
func NewPublisher(config Config) (*Publisher, error) {
	config.Topic = cmp.Or(config.Topic, "views")
	config.BufferBytes = cmp.Or(config.BufferBytes, defaultBufferBytes)
	if len(config.Brokers) == 0 {
		config.Brokers = []string{devBroker}
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(config.Brokers...),
		kgo.DefaultProduceTopic(config.Topic),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.ProducerLinger(2 * time.Millisecond),
		kgo.MaxBufferedBytes(config.BufferBytes),
		kgo.MaxBufferedRecords(config.BufferBytes / smallestEventBytes),
		kgo.RecordDeliveryTimeout(config.Timeout),
		kgo.MetadataMinAge(time.Second), // find a new leader soon
	}
	client, err := kgo.NewClient(append(options, config.Kafka...)...)
	if err != nil {
		return nil, fmt.Errorf("set up the Kafka client: %w", err)
	}
	return &Publisher{config: config, client: client}, nil
}

// Publish buffers the view and returns at once, whatever the state of Kafka.
// It fills in a missing Time and EventID. The only error is an invalid view;
// one that cannot be delivered goes to [Config.OnDrop].
func (p *Publisher) Publish(view View) error {
	if view.Time.IsZero() {
		view.Time = time.Now().Truncate(time.Millisecond)
	}
	if view.EventID == "" {
		view.EventID = rand.Text()
	}
	record, err := view.Record()
	if err != nil {
		return err
	}
	p.produce([]Record{record}, func(err error) {
		if err != nil {
			p.reportDrop(view, err)
		}
	})
	return nil
}

// produce never blocks, and calls done once for each record.
func (p *Publisher) produce(records []Record, done func(error)) {
	if !p.admit(len(records)) {
		for range records {
			done(p.settle(ErrClosed))
		}
		return
	}
	promise := func(_ *kgo.Record, err error) {
		done(p.settle(err))
		p.pending.Done()
	}
	batch, now := make([]kgo.Record, len(records)), time.Now()
	for i, record := range records {
		batch[i].Key, batch[i].Value, batch[i].Timestamp = record.Key, record.Value, now
		// A caller's context would, once cancelled, fail its neighbours in the batch too.
		p.client.TryProduce(context.Background(), &batch[i], promise)
	}
}

func (p *Publisher) admit(records int) bool {
	p.closing.RLock()
	defer p.closing.RUnlock()
	if !p.closed {
		p.pending.Add(records)
	}
	return !p.closed
}

// settle counts an event's fate and words its error for the user.
func (p *Publisher) settle(err error) error {
	if err == nil {
		p.published.Add(1)
		return nil
	}
	p.dropped.Add(1)
	switch {
	case errors.Is(err, kgo.ErrMaxBuffered):
		return ErrBufferFull
	case errors.Is(err, kgo.ErrClientClosed), errors.Is(err, ErrClosed):
		return ErrClosed
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Errorf("topic %q does not exist; create it or name another", p.config.Topic)
	}
	return fmt.Errorf("publish to topic %q: %w", p.config.Topic, err)
}

func (p *Publisher) reportDrop(view View, err error) {
	if p.config.OnDrop != nil {
		p.config.OnDrop(view, err)
		return
	}
	now, last := time.Now().UnixNano(), p.lastDropLog.Load()
	if now-last >= int64(dropLogInterval) && p.lastDropLog.CompareAndSwap(last, now) {
		slog.Error("viewcount is dropping views", "dropped", p.dropped.Load(), "cause", err)
	}
}

// Stats returns the counts since the publisher was made.
func (p *Publisher) Stats() Stats {
	return Stats{Published: p.published.Load(), Buffered: p.client.BufferedProduceRecords(), Dropped: p.dropped.Load()}
}

// Close waits until Kafka has the buffered events or ctx ends, and drops the
// rest. It returns an error if the publisher has ever dropped an event.
func (p *Publisher) Close(ctx context.Context) error {
	p.closing.Lock()
	p.closed = true
	p.closing.Unlock()
	flushErr := p.client.Flush(ctx)
	p.client.Close()
	p.pending.Wait()
	if dropped := p.dropped.Load(); dropped > 0 {
		return errors.Join(fmt.Errorf("%d of %d events were dropped", dropped, dropped+p.published.Load()), flushErr)
	}
	return nil
}
