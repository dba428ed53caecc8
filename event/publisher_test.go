package event_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/viewcount/viewcount/event"
)

const partitions = 8

// start returns a broker and a publisher that writes to it.
func start(t *testing.T, config event.Config) (*kfake.Cluster, *event.Publisher) {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "views"))
	t.Cleanup(cluster.Close)
	config.Brokers = cluster.ListenAddrs()
	publisher, err := event.NewPublisher(config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = publisher.Close(within(t, time.Millisecond)) })
	return cluster, publisher
}

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	return ctx
}

// consume returns the topic's records, which must number exactly want.
func consume(t *testing.T, cluster *kfake.Cluster, want int) []*kgo.Record {
	t.Helper()
	var held int64
	for _, partition := range cluster.PartitionInfos("views") {
		held += partition.HighWatermark
	}
	require.EqualValues(t, want, held)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("views"))
	require.NoError(t, err)
	defer client.Close()
	var records []*kgo.Record
	for ctx := within(t, 20*time.Second); len(records) < want; {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func fields(t *testing.T, value []byte) (fields map[string]string) {
	t.Helper()
	require.NoError(t, json.Unmarshal(value, &fields))
	return fields
}

// refuse makes the broker hang up on every write until the flag is cleared, and counts how often.
func refuse(cluster *kfake.Cluster) (down *atomic.Bool, refusals *atomic.Int64) {
	down, refusals = new(atomic.Bool), new(atomic.Int64)
	down.Store(true)
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !down.Load() {
			return nil, nil, false
		}
		cluster.KeepControl()
		refusals.Add(1)
		return nil, assert.AnError, true
	})
	return down, refusals
}

func TestPublishStampsTimeAndEventID(t *testing.T) {
	cluster, publisher := start(t, event.Config{})
	old := time.Date(2020, 5, 6, 7, 8, 9, 0, time.FixedZone("", 9*3600))
	require.NoError(t, publisher.Publish(event.View{Item: "new", Viewer: "a"}))
	require.NoError(t, publisher.Publish(event.View{Item: "old", Time: old, EventID: "e1"}))
	require.ErrorContains(t, publisher.Publish(event.View{Viewer: "a"}), "no item")
	require.NoError(t, publisher.Close(t.Context()))

	for _, record := range consume(t, cluster, 2) {
		assert.WithinDuration(t, time.Now(), record.Timestamp, time.Minute, "retention goes by this stamp")
		assert.GreaterOrEqual(t, record.ProducerID, int64(0), "writes are idempotent")
		got := fields(t, record.Value)
		if got["item"] == "old" {
			assert.Equal(t, map[string]string{"item": "old", "event_id": "e1", "time": "2020-05-05T22:08:09Z"}, got)
			continue
		}
		stamp, err := time.Parse(time.RFC3339, got["time"])
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now(), stamp, time.Minute)
		assert.NotEmpty(t, got["event_id"])
	}
}

func TestViralItemSpreadsAndRepeatsStayTogether(t *testing.T) {
	const viewers = 4000
	cluster, publisher := start(t, event.Config{})
	for i := range 2 * viewers {
		require.NoError(t, publisher.Publish(event.View{Item: "viral", Viewer: strconv.Itoa(i % viewers)}))
	}
	require.NoError(t, publisher.Close(t.Context()))

	load, home, compressed := make([]int, partitions), map[string]int32{}, 0
	for _, record := range consume(t, cluster, 2*viewers) {
		viewer := fields(t, record.Value)["viewer"]
		if partition, seen := home[viewer]; seen {
			require.Equal(t, partition, record.Partition)
		}
		require.Equal(t, event.Key([]byte("viral"), []byte(viewer)), record.Key)
		home[viewer] = record.Partition
		load[record.Partition]++
		compressed += min(1, int(record.Attrs.CompressionType()))
	}
	for _, records := range load {
		assert.InEpsilon(t, 2*viewers/partitions, records, 0.2)
	}
	assert.Positive(t, compressed)
}

func TestOutageBuffersToTheBoundAndReportsTheRest(t *testing.T) {
	const views = 1000
	dropped := make(chan string, views)
	cluster, publisher := start(t, event.Config{BufferBytes: 20_000, OnDrop: func(view event.View, err error) {
		assert.ErrorIs(t, err, event.ErrBufferFull)
		dropped <- view.Item
	}})
	down, refusals := refuse(cluster)
	for i := range views { // would hang here if Publish waited for the broker
		require.NoError(t, publisher.Publish(event.View{Item: strconv.Itoa(i)}))
	}
	require.Eventually(t, func() bool { return refusals.Load() > 0 }, 10*time.Second, time.Millisecond)
	buffered := int(publisher.Stats().Buffered)
	require.InDelta(t, 210, buffered, 30)
	down.Store(false)
	require.ErrorContains(t, publisher.Close(t.Context()), strconv.Itoa(views-buffered)+" of 1000 events were dropped")

	close(dropped)
	accounted := map[string]bool{}
	for item := range dropped {
		accounted[item] = true
	}
	for _, record := range consume(t, cluster, buffered) {
		accounted[fields(t, record.Value)["item"]] = true
	}
	assert.Len(t, accounted, views)
}

func TestCloseGivesUpWhenItsContextEnds(t *testing.T) {
	var drops atomic.Int64
	cluster, publisher := start(t, event.Config{OnDrop: func(_ event.View, err error) {
		assert.ErrorIs(t, err, event.ErrClosed)
		drops.Add(1)
	}})
	refuse(cluster)
	require.NoError(t, publisher.Publish(event.View{Item: "before"}))
	require.ErrorIs(t, publisher.Close(within(t, 200*time.Millisecond)), context.DeadlineExceeded)
	require.NoError(t, publisher.Publish(event.View{Item: "after"}))
	assert.EqualValues(t, 2, drops.Load())
	assert.Equal(t, event.Stats{Dropped: 2}, publisher.Stats())
}

func TestSendReturnsOnceKafkaHasEverything(t *testing.T) {
	cluster, publisher := start(t, event.Config{})
	records := make([]event.Record, 500)
	for i := range records {
		records[i] = event.Record{Key: event.Key([]byte("a"), []byte{byte(i)}), Value: []byte(`{"item":"a"}`)}
	}
	require.NoError(t, publisher.Send(t.Context(), records))
	consume(t, cluster, len(records))
}

func TestSendSaysWhyKafkaDidNotTakeTheRecords(t *testing.T) {
	records := []event.Record{{Value: []byte(`{"item":"a"}`)}}
	t.Run("no such topic", func(t *testing.T) {
		t.Parallel()
		_, publisher := start(t, event.Config{Topic: "typo"})
		require.ErrorContains(t, publisher.Send(t.Context(), records), `topic "typo" does not exist`)
	})
	t.Run("no answer", func(t *testing.T) {
		t.Parallel()
		cluster, publisher := start(t, event.Config{Timeout: time.Second})
		_, refusals := refuse(cluster)
		require.ErrorContains(t, publisher.Send(t.Context(), records), "no answer from Kafka")
		assert.Positive(t, refusals.Load())
	})
	t.Run("no broker", func(t *testing.T) {
		t.Parallel()
		cluster, publisher := start(t, event.Config{Timeout: time.Second})
		cluster.Close()
		require.ErrorContains(t, publisher.Send(t.Context(), records), "connection refused")
	})
}

func TestCancelledSendSparesItsNeighbours(t *testing.T) {
	cluster, publisher := start(t, event.Config{})
	records := []event.Record{{Key: []byte("k"), Value: []byte(`{"item":"a"}`)}}
	require.ErrorIs(t, publisher.Send(within(t, 0), records), context.DeadlineExceeded)
	require.NoError(t, publisher.Send(t.Context(), records))
	consume(t, cluster, 2)
}

func TestProducersImportNoDatabaseClient(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, strings.Fields(string(imports)), "github.com/twmb/franz-go/pkg/kgo")
	assert.NotRegexp(t, "jackc|redis", string(imports))
}
