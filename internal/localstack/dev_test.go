package localstack_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

const patience = 2 * time.Minute

// dev is a running `viewcount dev`.
type dev struct {
	*exec.Cmd
	t      *testing.T
	output string // the file that holds it
}

func devCommand(t *testing.T, dir string, flags ...string) *exec.Cmd {
	t.Helper()
	return exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{
		"dev", "--data", dir, "--kafka-port=0", "--postgres-port=0", "--redis-port=0", "--listen=127.0.0.1:0", "--flush-interval=100ms",
	}, flags...)...)
}

func startDev(t *testing.T, dir string, flags ...string) *dev {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer output.Close()
	d := &dev{devCommand(t, dir, flags...), t, output.Name()}
	d.Stdout, d.Stderr = output, output
	require.NoError(t, d.Start())
	t.Cleanup(func() {
		_ = d.Wait() // the test's context has killed it
		awaitGone(t, dir)
	})
	d.await(`viewcount (status)`)
	return d
}

// await returns the first group of the pattern, once the output holds it.
func (d *dev) await(pattern string) (found string) {
	d.t.Helper()
	require.EventuallyWithT(d.t, func(t *assert.CollectT) {
		output, _ := os.ReadFile(d.output)
		require.Regexp(t, pattern, string(output))
		found = regexp.MustCompile(pattern).FindStringSubmatch(string(output))[1]
	}, patience, 20*time.Millisecond)
	return found
}

// requireCounts publishes the last workload, and compares the counts with a recount of all.
func (d *dev) requireCounts(workloads ...recount.Workload) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	topic := connect.Kafka{Brokers: []string{d.await(`VIEWCOUNT_BROKERS=(\S+)`)}, Topic: connect.DefaultTopic}
	pool, err := connect.Postgres{URL: d.await(`VIEWCOUNT_POSTGRES=(\S+)`)}.Open(ctx, 1)
	require.NoError(d.t, err)
	defer pool.Close()
	require.NoError(d.t, workloads[len(workloads)-1].Publish(ctx, topic))
	require.NoError(d.t, recount.Of(recount.Rules{}, workloads...).Check(ctx, topic, pool, "viewcount"))
}

func postmasterFile(dir string) string {
	return filepath.Join(dir, "postgres", "cluster", "data", "postmaster.pid")
}

func awaitGone(t *testing.T, dir string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoFileExists(t, postmasterFile(dir)) }, patience, 20*time.Millisecond)
}

func TestDevKeepsCountingExactlyAfterAKillAndAStop(t *testing.T) {
	dir := t.TempDir()
	// Each round sends the same events again, so a restart that forgot its claims would double them.
	workload := recount.Workload{Events: 2000, Repeats: 0.3, NoViewer: 0.1}
	first := startDev(t, dir)
	first.requireCounts(workload)

	refusal, err := devCommand(t, dir).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(refusal), "another copy is already running")

	require.NoError(t, first.Process.Kill())
	for _, server := range []string{"Postgres", "Redis"} {
		address := first.await(server + ` +(127\S+)`)
		require.Eventually(t, func() bool {
			listener, err := net.Listen("tcp", address)
			return err == nil && listener.Close() == nil
		}, patience, 20*time.Millisecond, "%s outlived dev", server)
	}
	awaitGone(t, dir)

	second := startDev(t, dir)
	second.requireCounts(workload, workload)
	require.NoError(t, second.Process.Signal(os.Interrupt))
	require.NoError(t, second.Wait())
	require.NoFileExists(t, postmasterFile(dir))

	startDev(t, dir).requireCounts(workload, workload, workload)
}

func TestDemoShowsCountsRising(t *testing.T) {
	d := startDev(t, t.TempDir(), "--demo")
	const counted = `msg=counted views=([1-9]\d*) repeats=[1-9]\d* bots=[1-9]`
	earlier, _ := strconv.Atoi(d.await(counted))
	for deadline, latest := time.Now().Add(patience), earlier; latest <= earlier; time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the count stays at %d", earlier)
		latest, _ = strconv.Atoi(d.await(`(?s:.*)` + counted))
	}

	answer, err := http.Get(d.await(`Dashboard +(\S+)`) + "/v1/top")
	require.NoError(t, err)
	defer answer.Body.Close()
	assert.Equal(t, http.StatusOK, answer.StatusCode)
}

func TestDevEndsWhenAServerDoes(t *testing.T) {
	dir := t.TempDir()
	d := startDev(t, dir)
	content, err := os.ReadFile(postmasterFile(dir))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(content))[0])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGQUIT))
	require.ErrorContains(t, d.Wait(), "exit status 1")
	d.await(`error: Postgres .* (ended)`)
}

func TestDevNamesTheFlagForAPortInUse(t *testing.T) {
	taken := testenv.Own(t, localstack.StartMiniredis, nil)
	_, port, _ := net.SplitHostPort(taken.Address())
	for _, flag := range []string{"--kafka-port", "--postgres-port", "--redis-port"} {
		output, err := devCommand(t, t.TempDir(), flag, port).CombinedOutput()
		require.Error(t, err)
		assert.Regexp(t, taken.Address()+".*address already in use.*"+flag, string(output))
	}
}
