// Package monitor tells an operator how a worker fares: in its log, its metrics and its health checks.
package monitor

import (
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/viewcount/viewcount/aggregator"
)

// What can keep a worker from counting.
const (
	topic    = "topic"
	group    = "group"
	counting = "counting"
	servers  = "servers"
	silence  = "silence"
)

var errNotJoined = errors.New("kafka: not in the consumer group yet")

// Monitor observes one worker. It is safe for concurrent use.
type Monitor struct {
	metrics *metrics

	mutex    sync.Mutex
	troubles map[string]error
	reasons  map[string]bool // of rejects that the log has told of; nil to tell of none
	flushed  time.Time       // or last had an excuse not to; zero while there are no partitions
}

// New returns the monitor of a worker that has not joined its group yet.
func New() *Monitor {
	return &Monitor{metrics: newMetrics(), troubles: map[string]error{group: errNotJoined}, reasons: map[string]bool{}}
}

// ForRecount returns the monitor of a worker that is in no group, and whose rejects are not news.
func ForRecount() *Monitor {
	return &Monitor{metrics: newMetrics(), troubles: map[string]error{}}
}

// TopicTrouble implements [kafka.Watcher].
func (m *Monitor) TopicTrouble(err error) { m.note(topic, err) }

// GroupTrouble implements [kafka.Watcher].
func (m *Monitor) GroupTrouble(err error) { m.note(group, err) }

// Assigned implements [kafka.Watcher].
func (m *Monitor) Assigned(partitions []int32) {
	slog.Info("assigned", "partitions", partitions)
	m.metrics.rebalances.Inc()
	m.metrics.partitions.Set(float64(len(partitions)))
	m.metrics.lagRecords.Reset()
	m.metrics.lagSeconds.Reset()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.flushed = time.Now()
	if len(partitions) == 0 {
		m.flushed = time.Time{}
		delete(m.troubles, counting)
		m.metrics.stalled.Set(float64(min(len(m.troubles), 1)))
	}
}

// Restarted implements [aggregator.Observer].
func (m *Monitor) Restarted(err error, stalled bool) {
	m.metrics.restarts.Inc()
	if stalled {
		m.note(counting, err)
	} else if m.trouble() == nil {
		slog.Info("reading again from the checkpoints", "cause", err)
	}
}

// Claimed implements [aggregator.Observer].
func (m *Monitor) Claimed(took time.Duration) { m.metrics.claimSeconds.Observe(took.Seconds()) }

// Loaded implements [aggregator.Observer].
func (m *Monitor) Loaded(shards int, fingerprints int64) {
	m.metrics.reloads.Add(float64(shards))
	m.metrics.reloaded.Add(float64(fingerprints))
}

// Repaired implements [aggregator.Observer].
func (m *Monitor) Repaired(repair aggregator.Repair) {
	if repair.NewTopic {
		m.metrics.logChanges.WithLabelValues(changeNewTopic).Inc()
		slog.Error("the topic was deleted and made again; its counts stay, and the new one is read from its start")
	}
	for _, move := range repair.Expired {
		m.metrics.logChanges.WithLabelValues(changeExpired).Inc()
		m.metrics.lost.Add(float64(move.To - move.From))
		slog.Error("Kafka dropped records before they were counted; raise the topic's retention",
			"partition", move.Partition, "first_offset", move.From, "last_offset", move.To-1)
	}
	for _, move := range repair.Truncated {
		m.metrics.logChanges.WithLabelValues(changeTruncated).Inc()
		slog.Error("Kafka's log was truncated; what was counted stays, and reading goes on from the cut",
			"partition", move.Partition, "checkpoint", move.From, "cut", move.To)
	}
	for _, partition := range repair.Withdrawn {
		slog.Warn("records that a replay was to read have left the topic", "partition", partition)
	}
}

// Flushed implements [aggregator.Observer].
func (m *Monitor) Flushed(flush *aggregator.Flush, took time.Duration) {
	m.note(counting, nil)
	m.note(silence, nil)
	m.metrics.flushSeconds.Observe(took.Seconds())
	for _, p := range flush.Progress {
		m.metrics.addTally(p.Tally)
		m.metrics.lost.Add(float64(p.Compacted.Offsets))
		partition, behind := strconv.Itoa(int(p.Partition)), 0.0
		if p.Next < p.End && !p.Stamped.IsZero() {
			behind = max(time.Since(p.Stamped).Seconds(), 0)
		}
		m.metrics.lagRecords.WithLabelValues(partition).Set(float64(p.End - p.Next))
		m.metrics.lagSeconds.WithLabelValues(partition).Set(behind)
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.flushed = time.Now()
	for _, reject := range flush.Rejects {
		m.metrics.rejects.WithLabelValues(reject.Reason).Add(float64(reject.Records))
		if m.reasons != nil && !m.reasons[reject.Reason] {
			m.reasons[reject.Reason] = true
			slog.Warn("rejecting records; see `viewcount rejects`", "reason", reject.Reason, "partition", reject.Partition, "offset", reject.First)
		}
	}
}

// note logs a trouble when it begins and ends, and stays quiet while any trouble with the same server lasts.
func (m *Monitor) note(part string, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	earlier := m.troubles[part]
	if err == nil {
		delete(m.troubles, part)
		if earlier != nil && !errors.Is(earlier, errNotJoined) && len(m.troubles) == 0 {
			slog.Info("counting again")
		}
	} else {
		if !m.hasTold(err) {
			slog.Warn("not counting; trying again until this is mended", "cause", err)
		}
		m.troubles[part] = err
	}
	m.metrics.stalled.Set(float64(min(len(m.troubles), 1)))
}

func (m *Monitor) hasTold(err error) bool {
	server := func(err error) string { return strings.SplitN(err.Error(), ":", 2)[0] }
	for _, told := range m.troubles {
		if !errors.Is(told, errNotJoined) && server(told) == server(err) {
			return true
		}
	}
	return false
}

func (m *Monitor) trouble() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return errors.Join(m.troubles[topic], m.troubles[group], m.troubles[servers], m.troubles[counting], m.troubles[silence])
}
