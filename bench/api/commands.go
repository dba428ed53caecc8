//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// commands times whole processes, and reports the median of three runs.
func (r *rig) commands(ctx context.Context) error {
	lines := []string{"get 0 3 6 --kind " + kind, "history 0 --kind " + kind, "history 0 --by hour --kind " + kind}
	for _, period := range periods {
		lines = append(lines, "top --since "+period)
	}
	return r.whileCounting(ctx, r.Traffic, func() error {
		for _, line := range lines {
			times := make([]time.Duration, 3)
			for i := range times {
				began := time.Now()
				if output, err := r.command(strings.Fields(line)...).CombinedOutput(); err != nil {
					return fmt.Errorf("%s: %w: %s", line, err, output)
				}
				times[i] = time.Since(began).Round(time.Millisecond)
			}
			slices.Sort(times)
			r.report("viewcount "+line, times[1].String(), "")
		}
		return nil
	})
}
