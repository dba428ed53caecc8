package ingest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/ingest"
)

// topic is one partition on a broker of its own, and a publisher for it.
type topic struct {
	*kfake.Cluster
	publisher *event.Publisher
}

func newTopic(t *testing.T) topic {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "views"))
	t.Cleanup(cluster.Close)
	publisher, err := event.NewPublisher(event.Config{Brokers: cluster.ListenAddrs(), Timeout: 10 * time.Second})
	require.NoError(t, err)
	t.Cleanup(func() { _ = publisher.Close(t.Context()) })
	return topic{cluster, publisher}
}

func (k topic) length() int { return int(k.PartitionInfo("views", 0).HighWatermark) }

func (k topic) items(t *testing.T) (items []string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(k.ListenAddrs()...), kgo.ConsumeTopics("views"))
	require.NoError(t, err)
	defer client.Close()
	for length := k.length(); len(items) < length; {
		for _, record := range client.PollFetches(t.Context()).Records() {
			var view struct{ Item string }
			require.NoError(t, json.Unmarshal(record.Value, &view))
			require.WithinDuration(t, time.Now(), record.Timestamp, time.Minute, "retention would delete history on arrival")
			items = append(items, view.Item)
		}
	}
	return items
}

// numbered returns a table whose items are their own line numbers, from 2.
func numbered(lastLine int) (file string, items []string) {
	for line := 2; line <= lastLine; line++ {
		items = append(items, strconv.Itoa(line))
	}
	return "item,time\n" + strings.Join(items, ",2015-05-17\n") + ",2015-05-17\n", items
}

func TestSendPublishesEveryViewInOrderAndReports(t *testing.T) {
	kafka := newTopic(t)
	file, items := numbered(50_000)
	tally := ingest.Tally{Name: "views.csv"}
	file += "a,soon\n" + strings.Repeat(",2015-05-17\n", 12)
	require.NoError(t, ingest.Send(t.Context(), kafka.publisher, strings.NewReader(file), ingest.Options{}, &tally))
	assert.Equal(t, items, kafka.items(t))

	var report strings.Builder
	require.NoError(t, tally.Report(&report))
	assert.Regexp(t, `^views.csv: 49,999 sent, 0 passed over, 13 invalid
  line 50001: the time cannot be read.*\("soon"\)
  lines 50002, .*, 50011 and 2 more: no item
$`, report.String())
}

func TestSendPublishesAPipeAsLinesCome(t *testing.T) {
	for _, lines := range [][2]string{
		{"{\"item\":1}\n", "{\"item\":2}\n{\"item\":3"},
		{"item\r\n1\r\n", "2\r\n3"},
		{"::1 - - [15/Mar/2026:19:00:00 +0900] \"GET /1\" 200 5\n", "::1 - - [15/Mar/2026:19:00:00 +0900] \"GET /2\" 200 5\n::1"},
	} {
		kafka := newTopic(t)
		ctx, interrupt := context.WithCancel(t.Context())
		out, in := io.Pipe()
		var tally ingest.Tally
		ended := make(chan error)
		go func() { ended <- ingest.Send(ctx, kafka.publisher, out, ingest.Options{}, &tally) }()
		for i, text := range lines {
			_, err := io.WriteString(in, text)
			require.NoError(t, err)
			require.Eventually(t, func() bool { return kafka.length() == i+1 }, 10*time.Second, time.Millisecond)
		}
		interrupt()
		require.ErrorIs(t, <-ended, context.Canceled)
		assert.EqualValues(t, 2, tally.Sent, "half a line is not sent")
		assert.Zero(t, tally.Invalid)
		require.NoError(t, in.Close())
	}
}

func TestSendSaysWhereToGoOnWhenKafkaRefuses(t *testing.T) {
	kafka := newTopic(t)
	var refusing atomic.Bool
	refusing.Store(true)
	kafka.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if !refusing.Load() || kafka.publisher.Stats().Published < 10_000 {
			return nil, nil, false
		}
		kafka.KeepControl()
		asked, response := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: asked.Topic, TopicID: asked.TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return response, nil, true
	})
	file, items := numbered(100_000)
	err := ingest.Send(t.Context(), kafka.publisher, strings.NewReader(file), ingest.Options{}, new(ingest.Tally))
	require.ErrorIs(t, err, kerr.TopicAuthorizationFailed)

	var options ingest.Options
	_, err = fmt.Sscanf(regexp.MustCompile(`--from-line \d+`).FindString(err.Error()), "--from-line %d", &options.FromLine)
	require.NoError(t, err)
	require.Greater(t, options.FromLine, 2)
	require.Eventually(t, func() bool { return kafka.publisher.Stats().Buffered == 0 }, 10*time.Second, time.Millisecond)
	refusing.Store(false)
	require.NoError(t, ingest.Send(t.Context(), kafka.publisher, strings.NewReader(file), options, new(ingest.Tally)))
	arrived := map[string]bool{}
	for _, item := range kafka.items(t) {
		arrived[item] = true
	}
	assert.Len(t, arrived, len(items))
}

func TestAmbiguousDateStopsAFileBeforeItIsSent(t *testing.T) {
	kafka := newTopic(t)
	file := "item,time\na,25/03/2026\nb,03/04/2026\n"
	err := ingest.Send(t.Context(), kafka.publisher, strings.NewReader(file), ingest.Options{}, new(ingest.Tally))
	require.ErrorContains(t, err, "nothing was sent")
	require.NoError(t, kafka.publisher.Close(t.Context()))
	assert.Zero(t, kafka.length())
}

func TestPreviewShowsTheFirstLinesAndChecksTheRest(t *testing.T) {
	file, _ := numbered(100)
	var shown strings.Builder
	var tally ingest.Tally
	require.NoError(t, ingest.Preview(t.Context(), &shown, strings.NewReader(file+"a,soon\n"), ingest.Options{}, &tally))
	assert.True(t, strings.HasPrefix(shown.String(), `line 2: {"item":"2","time":"2015-05-17T00:00:00"}`), shown.String())
	assert.Equal(t, 10, strings.Count(shown.String(), "\n"))
	assert.EqualValues(t, 1, tally.Invalid)
}
