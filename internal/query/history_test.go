package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/query"
)

func describe(history query.History) (lines []string) {
	for _, step := range history.Steps {
		lines = append(lines, fmt.Sprint(step.Start.Format(time.RFC3339), " ", step.Views, " ", step.Hits))
	}
	return lines
}

func TestDaysFollowTheCountersZone(t *testing.T) {
	cases := []struct {
		zone, from, to string
		want           []string
	}{
		{"America/New_York", "2026-03-07", "2026-03-10", []string{
			"2026-03-07T00:00:00-05:00 24 48", "2026-03-08T00:00:00-05:00 23 46", "2026-03-09T00:00:00-04:00 24 48"}},
		{"America/New_York", "2026-11-01", "2026-11-03", []string{"2026-11-01T00:00:00-04:00 25 50", "2026-11-02T00:00:00-05:00 24 48"}},
		{"Asia/Kolkata", "2026-06-01", "2026-06-02", []string{"2026-06-01T00:00:00+05:30 24 48"}},
		{"America/Santiago", "2026-09-06", "2026-09-07", []string{"2026-09-06T01:00:00-03:00 23 46"}}, // a day with no midnight
	}
	for _, c := range cases {
		t.Run(c.zone+" "+c.from, func(t *testing.T) {
			counter := newCounter(t, c.zone)
			from, err := time.Parse(time.DateOnly, c.from)
			require.NoError(t, err)
			for hour := -12; hour < 90; hour++ {
				counter.Add(from.Add(time.Duration(hour)*time.Hour), count("page", "a", 1, 2), count("post", "a", 7, 7))
			}
			history, err := counter.Reader().History(t.Context(), query.HistoryQuery{Item: "a", From: c.from, To: c.to})
			require.NoError(t, err)
			assert.Equal(t, c.want, describe(history))
		})
	}
}

func TestHoursAreRoundedOutwardAndGapsFilled(t *testing.T) {
	counter := newCounter(t, "Asia/Kathmandu")
	counter.Add(time.Date(2026, 6, 1, 6, 20, 0, 0, time.UTC), count("page", "a", 3, 5))
	history, err := counter.Reader().History(t.Context(),
		query.HistoryQuery{Item: "a", By: "hour", From: "2026-06-01 11:30:00", To: "2026-06-01 13:00:01"})
	require.NoError(t, err)
	assert.Equal(t, []string{"2026-06-01T11:00:00+05:45 0 0", "2026-06-01T12:00:00+05:45 3 5", "2026-06-01T13:00:00+05:45 0 0"}, describe(history))
}

func TestHistoryDefaultsToThirtyDays(t *testing.T) {
	history, err := newCounter(t, "UTC").Reader().History(t.Context(), query.HistoryQuery{Item: "unknown"})
	require.NoError(t, err)
	require.Len(t, history.Steps, 30)
	assert.WithinRange(t, history.Steps[29].Start, time.Now().Add(-24*time.Hour-time.Minute), time.Now())
}

func TestHistoryRefusals(t *testing.T) {
	reader := newCounter(t, "UTC").Reader()
	for want, q := range map[string]query.HistoryQuery{
		"use hour or day":  {Item: "a", By: "week"},
		"from: ":           {Item: "a", From: "yesterday"},
		"earlier than to":  {Item: "a", From: "2026-01-02", To: "2026-01-02"},
		"over 10000 hours": {Item: "a", By: "hour", From: "2000-01-01", To: "9999-01-01"},
	} {
		_, err := reader.History(t.Context(), q)
		require.ErrorAs(t, err, new(query.InvalidError))
		assert.ErrorContains(t, err, want)
	}
}
