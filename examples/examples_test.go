//go:build full

// Package examples_test runs the example producers against Apache Kafka.
package examples_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// codecs stand in the order of their numbers in a Kafka batch.
var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// producers returns the command of each example, as .ci/install has set it up.
func producers(t *testing.T) [][]string {
	t.Helper()
	node, err := exec.LookPath("node24")
	require.NoError(t, err, "run the scripts .ci/install/example-*")
	tools, classes := filepath.Dir(filepath.Dir(node)), t.TempDir()
	jars := filepath.Join(tools, "example-java/target/dependency/*")
	run(t, nil, "javac", "-d", classes, "-cp", jars, "java/SendView.java")
	return [][]string{
		{"java", "-XX:TieredStopAtLevel=1", "-cp", classes + ":" + jars, "SendView"},
		{filepath.Join(tools, "example-python/bin/python"), "python/send_view.py"},
		{node, "node/send-view.ts"},
		{"kcat/send-view.sh"},
	}
}

func run(t *testing.T, environment []string, words ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Env = append(os.Environ(), environment...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s: %s", words, output)
}

// itemFor is long because some clients do not compress a batch that would not shrink.
func itemFor(codec string) string { return codec + strings.Repeat(` "조회"`, 100) }

func TestOneViewerCountsOnceWhicheverClientsSendIt(t *testing.T) {
	kafka := testenv.Kafka(t, 8)
	environment := []string{"VIEWCOUNT_BROKERS=" + strings.Join(kafka.Brokers, ","), "VIEWCOUNT_TOPIC=" + kafka.Topic}
	commands := producers(t)
	for _, codec := range codecs {
		for _, command := range commands {
			run(t, append(environment, "COMPRESSION="+codec), append(command, itemFor(codec), "u7")...)
		}
	}

	partitions := map[string]map[int32]bool{}
	for _, record := range consume(t, kafka, len(codecs)*len(commands)) {
		var view struct{ Item string }
		require.NoError(t, json.Unmarshal(record.Value, &view))
		require.Equal(t, itemFor(codecs[record.Attrs.CompressionType()]), view.Item, "the codec asked for was used")
		if partitions[string(record.Key)] == nil {
			partitions[string(record.Key)] = map[int32]bool{}
		}
		partitions[string(record.Key)][record.Partition] = true
	}
	require.Len(t, partitions, len(codecs), "all clients wrote the same keys")
	for _, chosen := range partitions {
		require.Greater(t, len(chosen), 1, "the clients' partitioners differ")
	}

	totals := count(t, kafka, environment)
	for _, codec := range codecs {
		assert.Equal(t, [2]int{1, len(commands)}, totals[itemFor(codec)], "views and hits under %s", codec)
	}
}

func consume(t *testing.T, kafka connect.Kafka, want int) (records []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client, err := kafka.Open(ctx, kgo.ConsumeTopics(kafka.Topic))
	require.NoError(t, err)
	defer client.Close()
	for len(records) < want {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// count runs a worker to the end of the topic, and returns each item's views and hits.
func count(t *testing.T, kafka connect.Kafka, environment []string) map[string][2]int {
	t.Helper()
	postgres := testenv.Postgres(t)
	// No hour can end between two of the examples under this window.
	worker := exec.CommandContext(t.Context(), testenv.Binary(t), "run", "--window", "forever",
		"--postgres", postgres.URL, "--schema", postgres.Schema, "--redis", testenv.Redis(t).URL)
	worker.Env, worker.Stderr = environment, t.Output()
	require.NoError(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() })

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	pool, err := postgres.Open(ctx, 1)
	require.NoError(t, err)
	defer pool.Close()
	require.NoError(t, recount.Await(ctx, kafka, pool, postgres.Schema))
	rows, err := pool.Query(ctx, "SELECT item, views, hits FROM "+postgres.Schema+".totals")
	require.NoError(t, err)
	totals := map[string][2]int{}
	for rows.Next() {
		var item string
		var views, hits int
		require.NoError(t, rows.Scan(&item, &views, &hits))
		totals[item] = [2]int{views, hits}
	}
	require.NoError(t, rows.Err())
	return totals
}
