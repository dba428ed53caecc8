//go:build linux

package main

import (
	"slices"
	"time"

	"github.com/viewcount/viewcount/internal/recount"
)

// workload is traffic, the topic that holds it, and the rules that count it.
type workload struct {
	name       string
	traffic    recount.Workload
	partitions int32
	rules      recount.Rules
}

func (w workload) String() string { return w.name }

var headline = workload{
	name:       "headline",
	partitions: 8,
	traffic: recount.Workload{
		Events: 30_000_000, Items: 1_000_000, Zipf: 1.1, Repeats: 0.3, Span: 3 * time.Hour, Late: time.Minute, Keyed: true,
	},
}

// variant is the headline at 10 million events, with one change.
func variant(name string, change func(*workload)) workload {
	w := headline
	w.name, w.traffic.Events = name, 10_000_000
	change(&w)
	return w
}

var workloads = []workload{
	headline,
	variant("10m", func(*workload) {}),
	variant("unkeyed", func(w *workload) { w.traffic.Keyed = false }),
	variant("viral", func(w *workload) { w.traffic.Viral = 0.9 }),
	variant("no-repeats", func(w *workload) { w.traffic.Repeats = 0 }),
	variant("repeats", func(w *workload) { w.traffic.Repeats = 0.9 }),
	variant("uniform", func(w *workload) { w.traffic.Zipf = 0 }),
	variant("1kb", func(w *workload) { w.traffic.Size = 1024 }),
	variant("no-viewer", func(w *workload) { w.traffic.NoViewer = 1 }),
	variant("forever", func(w *workload) { w.rules.Window = recount.Forever }),
	variant("1-partition", func(w *workload) { w.partitions = 1 }),
	variant("256-partitions", func(w *workload) { w.partitions = 256 }),
	variant("year", func(w *workload) {
		w.traffic.Start, w.traffic.Span = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), 365*24*time.Hour
		w.traffic.Shuffled = true
	}),
	variant("100m", func(w *workload) { w.traffic.Events = 100_000_000 }),
}

const all = "all"

type named interface{ String() string }

func namesOf[T named](choices []T) (names []string) {
	for _, choice := range choices {
		names = append(names, choice.String())
	}
	return append(names, all)
}

func choose[T named](choices []T, names ...string) []T {
	return slices.DeleteFunc(slices.Clone(choices), func(choice T) bool {
		return !slices.Contains(names, choice.String()) && !slices.Contains(names, all)
	})
}
