package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/sink"
)

const (
	publishTimeout = 5 * time.Second
	followInterval = time.Second
)

// intake knows where posted events go and by which rules they are judged. It follows the counter
// in the background, so that posting goes on while Postgres is down.
type intake struct {
	reader     *query.Reader
	givenTopic string
	options    []kgo.Opt
	probe      *kgo.Client
	publishers map[string]*event.Publisher // by topic: a new counter may name another than the default
	target     atomic.Pointer[target]
}

// target is the counter as last seen, or the defaults while there is none.
type target struct {
	topic     string
	rules     rules.Rules
	secret    []byte // nil while there is no counter
	publisher *event.Publisher
	decoders  *decoders
	refusal   error // why nothing may be published
}

func openIntake(ctx context.Context, reader *query.Reader, kafka connect.Kafka) (_ *intake, err error) {
	in := &intake{reader: reader, givenTopic: kafka.Topic, publishers: map[string]*event.Publisher{}}
	if in.options, err = kafka.Options(); err != nil {
		return nil, SettingsError{err}
	}
	if in.probe, err = kgo.NewClient(in.options...); err != nil {
		return nil, SettingsError{err}
	}
	if err = in.refresh(ctx); err == nil {
		err = in.target.Load().refusal
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *intake) follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followInterval):
			_ = in.refresh(ctx) // the last target stands; reads and rankings report the outage
		}
	}
}

func (in *intake) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, quickTimeout)
	defer cancel()
	last := in.target.Load()
	counter, err := in.reader.Counter(ctx)
	next := &target{topic: counter.Topic, rules: counter.Rules, secret: counter.AddressSecret}
	switch {
	case last == nil && errors.As(err, new(sink.NoCounterError)):
		next = &target{topic: cmp.Or(in.givenTopic, connect.DefaultTopic), rules: rules.Default()}
	case err != nil:
		return err
	case last != nil && last.topic == next.topic && last.rules.Equal(next.rules) && bytes.Equal(last.secret, next.secret):
		return nil
	}
	if in.givenTopic != "" && in.givenTopic != next.topic {
		next.refusal = fmt.Errorf("--topic is %q, but the counter reads %q: drop the flag, or check --schema", in.givenTopic, next.topic)
	}
	if err := in.equip(next); err != nil {
		return err
	}
	in.target.Store(next)
	return nil
}

func (in *intake) equip(t *target) (err error) {
	if t.decoders, err = newDecoders(t.rules); err != nil {
		return err
	}
	if t.publisher = in.publishers[t.topic]; t.publisher != nil {
		return nil
	}
	if t.publisher, err = event.NewPublisher(event.Config{Topic: t.topic, Kafka: in.options, Timeout: publishTimeout}); err == nil {
		in.publishers[t.topic] = t.publisher
	}
	return err
}

// close does not wait for Kafka: whatever is still buffered was never acknowledged to its sender.
func (in *intake) close() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for _, publisher := range in.publishers {
		if err := publisher.Close(ended); err != nil {
			slog.Warn("Kafka did not take every posted event; their senders got 503", "cause", err)
		}
	}
	in.probe.Close()
}

func (t *target) publish(ctx context.Context, records []event.Record) error {
	if t.refusal != nil {
		return unavailable("counter", "this server is set to another topic than its counter", t.refusal)
	}
	if err := t.publisher.Send(ctx, records); err != nil {
		return unavailable("kafka", fmt.Sprintf("Kafka did not confirm the events for topic %q, so send them again", t.topic), err)
	}
	return nil
}

// decoders lends a decoder to one request at a time.
type decoders struct{ pool sync.Pool }

func newDecoders(under rules.Rules) (*decoders, error) {
	_, err := decode.New(under)
	return &decoders{sync.Pool{New: func() any {
		decoder, _ := decode.New(under) // it has worked once
		return decoder
	}}}, err
}

func (d *decoders) borrow() *decode.Decoder {
	decoder, _ := d.pool.Get().(*decode.Decoder)
	return decoder
}

func (d *decoders) giveBack(decoder *decode.Decoder) { d.pool.Put(decoder) }
