//go:build full

package faults

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/recount"
)

const (
	tick    = 20 * time.Millisecond
	trickle = 20   // events a tick
	torrent = 4000 // events a tick, while some are owed
)

// traffic publishes one workload round robin, so that repeats cross partitions and faults alike.
type traffic struct {
	rig      *rig
	workload recount.Workload
	keyed    bool            // with a key of its own for each record, as a compacted topic needs
	besides  []recount.Event // what faults have published that must count too

	next       func() (*recount.Record, bool)
	sent, owed atomic.Int64
	end        func() error // nil while it is stopped
}

// mixedEvents has a window end soon, and then every perHour events.
func mixedEvents(events, perHour int) recount.Workload {
	return recount.Workload{
		Events: events, Span: time.Duration(events/perHour) * time.Hour, Late: 10 * time.Minute,
		Start: time.Date(2026, time.January, 5, 0, 58, 0, 0, time.UTC),
		Items: 2000, Zipf: 1.1, Repeats: 0.4, NoViewer: 0.05, Invalid: 0.001,
	}
}

var oneWindow = recount.Workload{Events: 2_000_000, Span: time.Hour, Repeats: 0.4}

func newTraffic(r *rig) *traffic {
	t := &traffic{rig: r, workload: cmp.Or(r.workload, mixedEvents(2_000_000, 100_000))}
	t.workload.Seed = *seed
	next, release := iter.Pull(t.workload.Records())
	t.next = next
	r.Cleanup(func() {
		if t.end != nil {
			_ = t.end() // the test's context has ended
		}
		release()
	})
	return t
}

func (r *rig) producer(options ...kgo.Opt) *kgo.Client {
	client, err := r.topic.Open(r.Context(), append(options,
		kgo.DefaultProduceTopic(r.topic.Topic), kgo.UnknownTopicRetries(-1), kgo.MaxBufferedRecords(200_000),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.MetadataMaxAge(2*time.Second))...)
	require.NoError(r, err)
	return client
}

func (t *traffic) start() {
	client := t.rig.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	ctx, fail := context.WithCancelCause(t.rig.Context())
	var stopping atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for !stopping.Load() && ctx.Err() == nil {
			t.publishSome(ctx, client, fail)
			time.Sleep(tick)
		}
		_ = client.Flush(ctx) // fails only when the context has ended
	}()
	t.end = func() error {
		defer client.Close()
		defer time.AfterFunc(patience, func() { fail(context.DeadlineExceeded) }).Stop()
		stopping.Store(true)
		<-done
		return context.Cause(ctx)
	}
}

func (t *traffic) publishSome(ctx context.Context, client *kgo.Client, fail func(error)) {
	settle := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	for range min(max(t.owed.Load()-t.sent.Load(), trickle), torrent) {
		record, more := t.next()
		if !more {
			return
		}
		message := &kgo.Record{Value: bytes.Clone(record.Value)}
		if number := t.sent.Add(1); t.keyed {
			message.Key = strconv.AppendInt(nil, number, 10)
		}
		client.Produce(ctx, message, settle)
	}
}

// stop returns once Kafka has every event that was sent.
func (t *traffic) stop() {
	if end := t.end; end != nil {
		t.end = nil
		require.NoError(t.rig, end(), "publishing")
	}
}

// rushTo publishes fast until so many events have been sent in all.
func (t *traffic) rushTo(events int) {
	t.owed.Store(max(t.owed.Load(), int64(events)))
	t.awaitOwed()
}

func (t *traffic) awaitOwed() {
	for sent := t.sent.Load(); sent < t.owed.Load(); sent = t.sent.Load() {
		t.rig.until("traffic", func() bool { return t.sent.Load() > sent })
	}
}

// recount counts what was sent, from the generator and not from the topic.
func (t *traffic) recount(rules recount.Rules) *recount.Counts {
	counts, left := recount.New(rules), t.sent.Load()
	for _, event := range t.besides {
		counts.Add(event)
	}
	for record := range t.workload.Records() {
		if left--; left < 0 {
			break
		}
		if record.Invalid || record.Misnamed && !rules.Misnamed {
			counts.Rejects++
		} else {
			counts.Add(record.Event)
		}
	}
	return counts
}

// strays are events outside the traffic, with viewers of their own.
func (r *rig) strays() recount.Workload {
	return recount.Workload{Seed: *seed + 1 + r.random.Uint64N(1<<30), Events: 50 * partitions, Items: 50, Repeats: 0.3}
}

// expect adds a workload that a fault has published to the recount.
func (t *traffic) expect(workload recount.Workload) {
	for record := range workload.Records() {
		t.besides = append(t.besides, record.Event)
	}
}

// asRecords gives each record a key that no other has, and that decides its partition.
func asRecords(workload recount.Workload) (records []*kgo.Record) {
	for record := range workload.Records() {
		records = append(records, &kgo.Record{Key: []byte("stray " + strconv.Itoa(len(records))), Value: bytes.Clone(record.Value)})
	}
	return records
}
