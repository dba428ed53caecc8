package ingest_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func command(t *testing.T, arguments ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), testenv.Binary(t), arguments...)
}

func TestShuffledHistoryWithNoZoneCountsInTheCountersZone(t *testing.T) {
	zone, err := time.LoadLocation("Asia/Kolkata")
	require.NoError(t, err)
	workload := recount.Workload{Seed: 6, Events: 5000, Repeats: 0.3, NoViewer: 0.1, Shuffled: true,
		Start: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), Span: 30 * 24 * time.Hour}
	var file strings.Builder
	file.WriteString("\uFEFFViews;;;\r\nKind;Item;User ID;Viewed at\r\n")
	for view := range workload.Records() {
		file.WriteString(strings.Join([]string{view.Kind, view.Item, view.Viewer, view.Time.In(zone).Format("2/1/2006 3:04:05 PM\r\n")}, ";"))
	}

	kafka, postgres := testenv.Kafka(t, 4), testenv.Postgres(t)
	topic := []string{"--brokers", strings.Join(kafka.Brokers, ","), "--topic", kafka.Topic}
	send := command(t, append([]string{"send", "--date-order", "dmy"}, topic...)...)
	send.Stdin = strings.NewReader(file.String())
	output, err := send.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "5,000 sent")
	assert.Contains(t, string(output), "lines with no viewer")

	worker := command(t, append([]string{"run", "--timezone", zone.String(),
		"--postgres", postgres.URL, "--schema", postgres.Schema, "--redis", testenv.Redis(t).URL}, topic...)...)
	worker.Stderr = t.Output()
	require.NoError(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	pool, err := postgres.Open(ctx, 1)
	require.NoError(t, err)
	defer pool.Close()
	require.NoError(t, recount.Of(recount.Rules{Zone: zone}, workload).Check(ctx, kafka, pool, postgres.Schema))
}

func TestSendExitStatus(t *testing.T) {
	kafka, folder := testenv.Kafka(t, 1), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "good"), []byte("item\na\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "mixed"), []byte("{\"item\":1}\n{}\n"), 0o600))
	for _, c := range []struct {
		arguments string
		status    int
		says      string
	}{
		{"good", 0, "lines with no time"},
		{"mixed good", 1, "line 2: no item\ngood: 1 sent"},
		{"good absent", 1, "no such file"},
		{"good --topic absent", 1, `topic "absent" does not exist`},
		{"good --dry-run --topic absent", 0, "1 would be sent"},
		{"good good --from-line 2", 2, "one file"},
		{"good --item-field a..b", 2, "--item-field"},
	} {
		send := command(t, append([]string{"send"}, strings.Fields(c.arguments)...)...)
		send.Dir, send.Env = folder, []string{"VIEWCOUNT_BROKERS=" + strings.Join(kafka.Brokers, ","), "VIEWCOUNT_TOPIC=" + kafka.Topic}
		var stderr strings.Builder
		send.Stderr = &stderr
		stdout, _ := send.Output()
		assert.Equal(t, c.status, send.ProcessState.ExitCode(), c.arguments)
		assert.Contains(t, string(stdout)+stderr.String(), c.says)
	}
}
