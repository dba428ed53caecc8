package monitor

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
)

// observed is a monitor whose worker owns partition 0, and its log.
type observed struct {
	*Monitor
	log bytes.Buffer
}

func observe(t *testing.T) *observed {
	o := &observed{Monitor: New()}
	o.GroupTrouble(nil)
	o.Assigned([]int32{0})
	earlier := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&o.log, nil)))
	t.Cleanup(func() { slog.SetDefault(earlier) })
	return o
}

func (o *observed) said(text string) int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return strings.Count(o.log.String(), text)
}

func (o *observed) flush() { o.Flushed(&aggregator.Flush{}, time.Millisecond) }

func (m *Monitor) get(path, peer string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.RemoteAddr = peer
	m.Handler().ServeHTTP(response, request)
	return response
}

func (m *Monitor) scrape() string { return m.get("/metrics", "").Body.String() }

// assertTrouble holds /readyz, /healthz and the metric to one story. With no cause, all must be well.
func assertTrouble(t *testing.T, m *Monitor, cause string) {
	t.Helper()
	status, stalled := http.StatusServiceUnavailable, "1"
	if cause == "" {
		status, stalled = http.StatusOK, "0"
	}
	ready := m.get("/readyz", "")
	assert.Equal(t, status, ready.Code)
	assert.Contains(t, ready.Body.String(), cause)
	assert.Contains(t, m.scrape(), "\nviewcount_stalled "+stalled+"\n")
	assert.Equal(t, http.StatusOK, m.get("/healthz", "").Code)
}

func TestAWorkerIsNotReadyUntilItHasJoined(t *testing.T) {
	m := New()
	assertTrouble(t, m, "not in the consumer group")
	m.GroupTrouble(nil)
	assertTrouble(t, m, "")
}

func TestAnOutageIsToldOnceForEachServer(t *testing.T) {
	o := observe(t)
	for range 50 {
		o.Restarted(errors.New("kafka: no broker answers"), true)
		o.TopicTrouble(errors.New("kafka: refused"))
		o.GroupTrouble(errors.New("kafka: no coordinator"))
	}
	assert.Equal(t, 1, o.said("level="))
	o.Restarted(errors.New("redis: EOF"), true)
	assert.Equal(t, 2, o.said("level=WARN"))

	o.flush()
	o.TopicTrouble(nil)
	assertTrouble(t, o.Monitor, "no coordinator")
	o.GroupTrouble(nil)
	o.flush()
	assertTrouble(t, o.Monitor, "")
	assert.Equal(t, 1, o.said("counting again"))
}

func TestAPassingRestartIsNoTrouble(t *testing.T) {
	o := observe(t)
	o.Restarted(aggregator.ErrFenced, false)
	assertTrouble(t, o.Monitor, "")
	assert.Zero(t, o.said("level=WARN"))
	assert.Contains(t, o.scrape(), "viewcount_restarts_total 1\n")
}

func TestLostPartitionsTakeTheirTroubleAndLagAlong(t *testing.T) {
	o := observe(t)
	o.Flushed(&aggregator.Flush{Progress: []aggregator.Progress{{End: 5}}}, 0)
	o.Restarted(errors.New("redis: EOF"), true)
	o.Assigned(nil)
	assertTrouble(t, o.Monitor, "")
	assert.NotContains(t, o.scrape(), "viewcount_lag_records{")
}

func TestWatchNoticesAFrozenServerAndItsReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, thaw := observe(t), time.After(10*time.Minute)
		var aborts atomic.Int32
		go o.Watch(t.Context(), func(ctx context.Context) error {
			select {
			case <-ctx.Done():
				return errors.New("postgres: no answer")
			case <-thaw:
				return nil
			}
		}, func(error) { aborts.Add(1) }, time.Second)
		time.Sleep(7 * time.Second)
		assertTrouble(t, o.Monitor, "postgres: no answer")
		assert.Zero(t, aborts.Load(), "one slow ping ends no session")
		time.Sleep(10*time.Minute - 4*time.Second)
		assertTrouble(t, o.Monitor, "")
		assert.Equal(t, 1, o.said("level=WARN"))
		assert.Positive(t, aborts.Load())
	})
}

func TestWatchNoticesThatNothingIsFlushed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := observe(t)
		go o.Watch(t.Context(), func(context.Context) error { return nil }, nil, time.Minute)
		time.Sleep(115 * time.Second)
		assertTrouble(t, o.Monitor, "")
		time.Sleep(time.Hour)
		assertTrouble(t, o.Monitor, "no flush for over 2m")
		assert.Equal(t, 1, o.said("level=WARN"))
		o.flush()
		assertTrouble(t, o.Monitor, "")

		synctest.Wait()
		o.Assigned(nil)
		time.Sleep(time.Hour)
		assertTrouble(t, o.Monitor, "")
	})
}

// busy has met everything that makes a series.
func busy(t *testing.T) *observed {
	o := observe(t)
	flush := &aggregator.Flush{
		Progress: []aggregator.Progress{
			{Checkpoint: aggregator.Checkpoint{Next: 30}, End: 100, Stamped: time.Now().Add(-time.Minute), Tally: aggregator.Tally{Views: 5, Repeats: 4, Bots: 3, Passed: 2, Rejects: 1}},
			{Checkpoint: aggregator.Checkpoint{Partition: 1, Next: 9}, End: 9, Stamped: time.Now().Add(-time.Hour), Tally: aggregator.Tally{Rejects: -7}},
		},
		Rejects: []*aggregator.Reject{{Reason: "no item", Records: 1}},
	}
	o.Flushed(flush, time.Second)
	o.Flushed(flush, time.Second)
	o.Claimed(time.Second)
	o.Loaded(2, 300)
	o.Repaired(aggregator.Repair{NewTopic: true, Expired: []aggregator.Move{{From: 10, To: 25}}, Truncated: []aggregator.Move{{From: 9, To: 3}}})
	return o
}

func TestMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := busy(t)
		assert.Subset(t, strings.Split(o.scrape(), "\n"), []string{
			`viewcount_events_total{outcome="view"} 10`, `viewcount_events_total{outcome="repeat"} 8`, `viewcount_events_total{outcome="bot"} 6`,
			`viewcount_events_total{outcome="passed"} 4`, `viewcount_events_total{outcome="reject"} 2`, `viewcount_rejects_total{reason="no item"} 2`,
			`viewcount_lag_records{partition="0"} 70`, `viewcount_lag_seconds{partition="0"} 60`,
			`viewcount_lag_records{partition="1"} 0`, `viewcount_lag_seconds{partition="1"} 0`,
			`viewcount_flush_seconds_sum 2`, `viewcount_claim_seconds_sum 1`, `viewcount_reloads_total 2`, `viewcount_reloaded_claims_total 300`,
			`viewcount_lost_records_total 15`, `viewcount_log_changes_total{change="expired"} 1`, `viewcount_log_changes_total{change="truncated"} 1`,
			`viewcount_log_changes_total{change="new_topic"} 1`, `viewcount_partitions 1`, `viewcount_rebalances_total 1`,
		})
		assert.Equal(t, 1, o.said("rejecting records"))
		assert.Equal(t, 3, o.said("level=ERROR"))
		problems, err := promlint.New(strings.NewReader(o.scrape())).Lint()
		require.NoError(t, err)
		assert.Empty(t, problems)
	})
}

func TestAlertsAndTheirPageMatchTheMetrics(t *testing.T) {
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		require.NotEmpty(t, found, pattern)
		return found
	}
	rules, err := os.ReadFile("../../deploy/alerts.yml")
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/alerts.md")
	require.NoError(t, err)
	scraped := busy(t).scrape()
	assert.Subset(t, names(`(?m)^(viewcount_\w+)`, scraped), names(`(viewcount_\w+)`, string(rules)))
	assert.ElementsMatch(t, names(`# TYPE (viewcount_\w+)`, scraped), names("(?m)^\\| `(viewcount_\\w+)", string(page)))
	assert.ElementsMatch(t, names(`alert: (\w+)`, string(rules)), names(`### (Viewcount\w+)`, string(page)))
}

func TestProfilesAreForThisMachineOnly(t *testing.T) {
	m := New()
	assert.Equal(t, http.StatusOK, m.get("/debug/pprof/goroutine", "127.0.0.1:4000").Code)
	assert.Equal(t, http.StatusForbidden, m.get("/debug/pprof/goroutine", "192.0.2.1:4000").Code)
	assert.Equal(t, http.StatusNotFound, m.get("/debug/pprof/cmdline", "127.0.0.1:4000").Code)
}
