package monitor

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/viewcount/viewcount/aggregator"
)

// The values of the label "change".
const (
	changeExpired   = "expired"
	changeTruncated = "truncated"
	changeNewTopic  = "new_topic"
)

type metrics struct {
	registry                                      *prometheus.Registry
	events, rejects, logChanges                   *prometheus.CounterVec
	lagRecords, lagSeconds                        *prometheus.GaugeVec
	flushSeconds, claimSeconds                    prometheus.Histogram
	reloads, reloaded, rebalances, restarts, lost prometheus.Counter
	partitions, stalled                           prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	f := factory{promauto.With(registry)}
	m := &metrics{
		registry:     registry,
		events:       f.counters("viewcount_events_total", "Flushed records by outcome.", "outcome"),
		rejects:      f.counters("viewcount_rejects_total", "Flushed rejects by reason.", "reason"),
		logChanges:   f.counters("viewcount_log_changes_total", "Times that the topic lost records or was made anew.", "change"),
		lagRecords:   f.gauges("viewcount_lag_records", "Offsets between a checkpoint and the log's end, at the last flush.", "partition"),
		lagSeconds:   f.gauges("viewcount_lag_seconds", "Age of the last flushed record of a partition that lags.", "partition"),
		flushSeconds: f.seconds("viewcount_flush_seconds", "Time that a flush takes."),
		claimSeconds: f.seconds("viewcount_claim_seconds", "Time that a round of claims takes, with its loads."),
		reloads:      f.counter("viewcount_reloads_total", "Shards loaded into Redis, new and empty ones too."),
		reloaded:     f.counter("viewcount_reloaded_claims_total", "Fingerprints loaded from the journal into Redis."),
		rebalances:   f.counter("viewcount_rebalances_total", "Changes of this worker's partitions."),
		restarts:     f.counter("viewcount_restarts_total", "Times that the worker forgot what it had not flushed, and read it again."),
		lost:         f.counter("viewcount_lost_records_total", "Offsets that Kafka dropped before they were counted."),
		partitions:   f.NewGauge(prometheus.GaugeOpts{Name: "viewcount_partitions", Help: "Partitions that this worker owns."}),
		stalled:      f.NewGauge(prometheus.GaugeOpts{Name: "viewcount_stalled", Help: "1 while something keeps the worker from counting."}),
	}
	m.stalled.Set(1) // until the worker has joined its group
	// An alert sees an increase only if the series was there before.
	m.addTally(aggregator.Tally{})
	for _, change := range []string{changeExpired, changeTruncated, changeNewTopic} {
		m.logChanges.WithLabelValues(change)
	}
	return m
}

func (m *metrics) addTally(tally aggregator.Tally) {
	for outcome, records := range map[string]int64{
		"view": tally.Views, "repeat": tally.Repeats, "bot": tally.Bots, "passed": tally.Passed, "reject": tally.Rejects,
	} {
		m.events.WithLabelValues(outcome).Add(float64(max(records, 0))) // a replay takes rejects back
	}
}

type factory struct{ promauto.Factory }

func (f factory) counter(name, help string) prometheus.Counter {
	return f.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

func (f factory) counters(name, help, label string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
}

func (f factory) gauges(name, help, label string) *prometheus.GaugeVec {
	return f.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})
}

func (f factory) seconds(name, help string) prometheus.Histogram {
	return f.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.002, 2, 14)})
}
