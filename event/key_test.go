//go:build full

package event_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	keyedEvents = 400_000
	keyedRate   = 50_000 // a second
)

// BenchmarkKey measures what the publisher's key costs Postgres under live
// traffic, against keying by item. Run it with -benchtime 1x.
func BenchmarkKey(b *testing.B) {
	keys := map[string]func(recount.Event) []byte{
		"item":        func(e recount.Event) []byte { return []byte(e.Item) },
		"item+viewer": func(e recount.Event) []byte { return event.Key([]byte(e.Item), []byte(e.Viewer)) },
	}
	for _, workers := range []int{1, 4} {
		for _, name := range []string{"item", "item+viewer"} {
			b.Run(fmt.Sprintf("workers=%d/key=%s", workers, name), func(b *testing.B) { measureKey(b, workers, keys[name]) })
		}
	}
}

func measureKey(b *testing.B, workers int, key func(recount.Event) []byte) {
	workload := recount.Workload{Seed: 1, Events: keyedEvents, Items: 1_000_000, Zipf: 1.1, Viral: 0.3, Repeats: 0.3, Span: time.Minute}
	kafka, postgres := testenv.Kafka(b, partitions), testenv.Postgres(b)
	pool, err := postgres.Open(b.Context(), 1)
	require.NoError(b, err)
	defer pool.Close()
	stop := startWorkers(b, workers, kafka, postgres, pool)

	var before string
	require.NoError(b, pool.QueryRow(b.Context(), "SELECT pg_current_wal_lsn()::text").Scan(&before))
	publishPaced(b, workload, kafka, key)
	require.NoError(b, recount.Of(recount.Rules{}, workload).Check(b.Context(), kafka, pool, postgres.Schema))
	stop() // a session reports its statistics as it ends
	time.Sleep(500 * time.Millisecond)

	var rows, wal float64
	require.NoError(b, pool.QueryRow(b.Context(), `
		SELECT sum(n_tup_ins + n_tup_upd), pg_current_wal_lsn() - $2::text::pg_lsn
		FROM pg_stat_user_tables WHERE schemaname = $1 AND relname IN ('totals', 'hourly')`, postgres.Schema, before).Scan(&rows, &wal))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rows/keyedEvents, "rows/event")
	b.ReportMetric(wal/keyedEvents, "WAL-bytes/event")
	b.ReportMetric(100*busiestShare(b, kafka), "%-in-busiest-partition")
}

// startWorkers returns once each worker owns a partition.
func startWorkers(b *testing.B, count int, kafka connect.Kafka, postgres connect.Postgres, pool *pgxpool.Pool) (stop func()) {
	var workers []*exec.Cmd
	for range count {
		worker := exec.CommandContext(b.Context(), testenv.Binary(b), "run", "--brokers", strings.Join(kafka.Brokers, ","),
			"--topic", kafka.Topic, "--postgres", postgres.URL, "--schema", postgres.Schema, "--redis", testenv.Redis(b).URL,
			"--session-timeout", "6s")
		require.NoError(b, worker.Start())
		workers = append(workers, worker)
	}
	require.Eventually(b, func() bool {
		var owners int
		err := pool.QueryRow(b.Context(), "SELECT count(DISTINCT owner) FROM "+postgres.Schema+".checkpoints").Scan(&owners)
		return err == nil && owners == count
	}, time.Minute, 100*time.Millisecond)
	return func() {
		for _, worker := range workers {
			require.NoError(b, worker.Process.Signal(os.Interrupt))
		}
		for _, worker := range workers {
			require.NoError(b, worker.Wait())
		}
	}
}

func publishPaced(b *testing.B, workload recount.Workload, kafka connect.Kafka, key func(recount.Event) []byte) {
	publisher, err := event.NewPublisher(event.Config{Brokers: kafka.Brokers, Topic: kafka.Topic})
	require.NoError(b, err)
	const ticksASecond = 50
	ticks := time.Tick(time.Second / ticksASecond)
	var batch []event.Record
	for record := range workload.Records() {
		if batch = append(batch, event.Record{Key: key(record.Event), Value: slices.Clone(record.Value)}); len(batch) == keyedRate/ticksASecond {
			<-ticks
			publisher.Begin(batch)
			batch = batch[:0]
		}
	}
	require.NoError(b, publisher.Close(b.Context()))
}

func busiestShare(b *testing.B, kafka connect.Kafka) float64 {
	client, err := kafka.Open(b.Context())
	require.NoError(b, err)
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(b.Context(), kafka.Topic)
	require.NoError(b, err)
	var most int64
	ends.Each(func(end kadm.ListedOffset) { most = max(most, end.Offset) })
	return float64(most) / keyedEvents
}
