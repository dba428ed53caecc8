package admin_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// counter is a topic and a schema, driven through the real binary.
type counter struct {
	*testing.T
	topic    connect.Kafka
	postgres connect.Postgres
	pool     *pgxpool.Pool
	client   *kgo.Client
	sent     int32
}

const partitions = 2

func newCounter(t *testing.T) *counter {
	t.Parallel()
	return counterOn(t, newTopic(t))
}

func newTopic(t *testing.T) connect.Kafka {
	return testenv.Kafka(t, partitions)
}

func counterOn(t *testing.T, topic connect.Kafka) *counter {
	c := &counter{T: t, topic: topic, postgres: testenv.Postgres(t)}
	var err error
	c.pool, err = c.postgres.Open(t.Context(), 2)
	require.NoError(t, err)
	t.Cleanup(c.pool.Close)
	c.client, err = topic.Open(t.Context(), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	t.Cleanup(c.client.Close)
	return c
}

func (c *counter) command(args ...string) *exec.Cmd {
	binary := testenv.Binary(c)
	ctx, cancel := context.WithTimeout(c.Context(), 2*time.Minute)
	c.Cleanup(cancel)
	command := exec.CommandContext(ctx, binary, args...)
	command.Env = append(os.Environ(),
		"VIEWCOUNT_BROKERS="+strings.Join(c.topic.Brokers, ","), "VIEWCOUNT_TOPIC="+c.topic.Topic,
		"VIEWCOUNT_POSTGRES="+c.postgres.URL, "VIEWCOUNT_SCHEMA="+c.postgres.Schema,
		"VIEWCOUNT_REDIS="+testenv.Redis(c).URL, "VIEWCOUNT_FLUSH_INTERVAL=50ms")
	return command
}

// exits runs a command that must end with the given status, and returns all that it printed.
func (c *counter) exits(status int, args ...string) string {
	c.Helper()
	command := c.command(args...)
	output, _ := command.CombinedOutput()
	require.Equal(c, status, command.ProcessState.ExitCode(), "viewcount %s\n%s", strings.Join(args, " "), output)
	return string(output)
}

func (c *counter) run(args ...string) string {
	c.Helper()
	return c.exits(0, args...)
}

// work starts a worker and waits until it has read the topic. Stopping it returns its log.
func (c *counter) work(flags ...string) (stop func() string) {
	var log bytes.Buffer
	worker := c.command(append([]string{"run"}, flags...)...)
	worker.Stderr = &log
	worker.Cancel = func() error { return worker.Process.Signal(syscall.SIGTERM) }
	require.NoError(c, worker.Start())
	stop = func() string {
		_ = worker.Cancel()
		_ = worker.Wait()
		return log.String()
	}
	c.Cleanup(func() {
		if log := stop(); c.Failed() {
			c.Log(log)
		}
	})
	require.Eventually(c, func() bool {
		var owned bool
		err := c.pool.QueryRow(c.Context(), c.sql("SELECT bool_and(owner LIKE $1) FROM %s.checkpoints"),
			fmt.Sprintf("%%/%d", worker.Process.Pid)).Scan(&owned)
		return err == nil && owned
	}, time.Minute, 20*time.Millisecond)
	c.settle()
	return stop
}

func (c *counter) settle() {
	require.NoError(c, recount.Await(c.Context(), c.topic, c.pool, c.postgres.Schema))
}

// send publishes to the partitions in turn.
func (c *counter) send(values ...string) {
	for _, value := range values {
		record := &kgo.Record{Topic: c.topic.Topic, Partition: c.sent % partitions, Value: []byte(value)}
		require.NoError(c, c.client.ProduceSync(c.Context(), record).FirstErr())
		c.sent++
	}
}

// count sends, and waits for the workers.
func (c *counter) count(values ...string) {
	c.send(values...)
	c.settle()
}

// view is an event on Monday 5 January 2026.
func view(item, viewer, clock string) string {
	return fmt.Sprintf(`{"item":%q,"viewer":%q,"time":"2026-01-05T%s:00Z"}`, item, viewer, clock)
}

func (c *counter) publish(w recount.Workload) { require.NoError(c, w.Publish(c.Context(), c.topic)) }

func (c *counter) equals(counts *recount.Counts) {
	c.Helper()
	require.NoError(c, counts.Check(c.Context(), c.topic, c.pool, c.postgres.Schema))
	assert.Equal(c, []string{fmt.Sprint(counts.Sum.Views, " ", counts.Sum.Hits-counts.Sum.Views, " ", counts.Rejects, " ", counts.Sum.Hits+counts.Rejects)},
		c.rows("SELECT concat_ws(' ', sum(views), sum(repeats), sum(rejects), sum(records)) FROM %s.checkpoints"), "tallies")
}

// expire has Kafka drop all that the topic holds.
func (c *counter) expire() {
	admin := kadm.NewClient(c.client)
	ends, err := admin.ListEndOffsets(c.Context(), c.topic.Topic)
	require.NoError(c, err)
	deleted, err := admin.DeleteRecords(c.Context(), ends.Offsets())
	require.NoError(c, err)
	require.NoError(c, deleted.Error())
}

func (c *counter) sql(text string) string {
	return strings.ReplaceAll(text, "%s", pgx.Identifier{c.postgres.Schema}.Sanitize())
}

func (c *counter) exec(text string) {
	_, err := c.pool.Exec(c.Context(), c.sql(text))
	require.NoError(c, err)
}

func (c *counter) rows(text string) []string {
	rows, _ := c.pool.Query(c.Context(), c.sql(text))
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(c, err)
	return lines
}

// hasTotals takes lines of "item views/hits".
func (c *counter) hasTotals(want ...string) {
	c.Helper()
	assert.ElementsMatch(c, want, c.rows("SELECT item || ' ' || views || '/' || hits FROM %s.totals"))
}

func (c *counter) file(content string) string {
	path := filepath.Join(c.TempDir(), "totals.csv")
	require.NoError(c, os.WriteFile(path, []byte(content), 0o600))
	return path
}
