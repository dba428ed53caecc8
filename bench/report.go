//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/viewcount/viewcount/internal/terminal"
)

func (r result) rate() float64 { return float64(r.events) / r.elapsed.Seconds() }

// cpuPerEvent is in microseconds.
func (r result) cpuPerEvent() float64 {
	return float64(r.totalCPU().Microseconds()) / float64(r.events)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s standing) each(figure func(result) float64) (values []float64) {
	for _, r := range s.results {
		values = append(values, figure(r))
	}
	return values
}

func (s standing) median(figure func(result) float64) float64 { return median(s.each(figure)) }

// ratio is the median, over the runs, of this contender's figure to another's in the same run.
func (s standing) ratio(other standing, figure func(result) float64) float64 {
	ratios := s.each(figure)
	for run, value := range other.each(figure) {
		ratios[run] /= value
	}
	return median(ratios)
}

func peakMiB(of role) func(result) float64 {
	return func(r result) float64 { return float64(r.peak[of]) / humanize.MiByte }
}

func printTable(title string, header []string, rows [][]any) error {
	fmt.Printf("\n%s\n", title)
	return terminal.Table(os.Stdout, header, rows)
}

func printStandings(w workload, standings []standing) error {
	var rows [][]any
	for _, s := range standings {
		rates := s.each(result.rate)
		row := []any{
			s.name, s.results[0].events, int(median(rates)), int(slices.Min(rates)), int(slices.Max(rates)),
			fmt.Sprintf("%.2fx", standings[0].ratio(s, result.rate)),
		}
		for of := range roles {
			cpu := s.median(func(r result) float64 { return float64(r.cpu[of].Microseconds()) / float64(r.events) })
			row = append(row, fmt.Sprintf("%.2f", cpu))
		}
		rows = append(rows, append(row, fmt.Sprintf("%.2f", s.median(result.cpuPerEvent)),
			int(s.median(peakMiB(worker))), int(s.median(peakMiB(redis))), s.results[0].hourlyRows))
	}
	title := fmt.Sprintf("%s: medians of %d. LEAD is how many times as fast %s is; µs are CPU time an event; MiB are peaks.",
		w.name, len(standings[0].results), standings[0].name)
	return printTable(title, []string{
		"CONTENDER", "EVENTS", "A SECOND", "SLOWEST", "FASTEST", "LEAD",
		"WORKER µs", "REDIS µs", "POSTGRES µs", "KAFKA µs", "ALL µs", "WORKER MiB", "REDIS MiB", "HOURLY ROWS",
	}, rows)
}
