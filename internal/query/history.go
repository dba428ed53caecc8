package query

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

const (
	// MaxSteps is the most hours or days in one history: over a year by hour.
	MaxSteps    = 10_000
	defaultDays = 30
)

// HistoryQuery asks for an item's history. Only Item is required.
type HistoryQuery struct {
	Kind, Item string
	By         string // "day", the default, or "hour"
	From, To   string // spelled like an event's time; To is exclusive
}

// History is an item's counts in each hour or day of the counter's time zone, with no gaps.
type History struct {
	Kind     string `json:"kind"`
	Item     string `json:"item"`
	By       string `json:"by"`
	Timezone string `json:"timezone"`
	Steps    []Step `json:"history"`
}

// Step is one hour or day of a History.
type Step struct {
	Start time.Time `json:"start"`
	Views int64     `json:"views"`
	Hits  int64     `json:"hits"`
}

// History returns every hour or day that overlaps the range: by default, the last 30 days.
func (r *Reader) History(ctx context.Context, q HistoryQuery) (History, error) {
	history := History{Kind: cmp.Or(q.Kind, event.DefaultKind), Item: q.Item, By: cmp.Or(q.By, "day")}
	if err := checkNames(q.Kind, q.Item); err != nil {
		return history, err
	}
	err := r.snapshot(ctx, func(tx pgx.Tx, counter Counter) error {
		calendar, err := counter.Rules.Calendar()
		if err != nil {
			return err
		}
		steps, end, err := q.emptySteps(calendar, counter.AsOf)
		if err != nil {
			return err
		}
		hours, err := collect[Step](ctx, tx, r.sql["history"], history.Kind, q.Item, steps[0].Start, end)
		addHours(steps, hours)
		history.Timezone, history.Steps = calendar.Location().String(), steps
		return err
	})
	return history, err
}

// emptySteps returns at least one step, and the end of the last.
func (q HistoryQuery) emptySteps(calendar *rules.Calendar, now time.Time) ([]Step, time.Time, error) {
	around := calendar.Day
	switch q.By {
	case "", "day":
	case "hour":
		around = calendar.Hour
	default:
		return nil, time.Time{}, Invalidf("by is %q: use hour or day", q.By)
	}
	from, to, err := q.bounds(calendar, now)
	if err != nil {
		return nil, time.Time{}, err
	}
	var steps []Step
	for from < to {
		if len(steps) == MaxSteps {
			return nil, time.Time{}, Invalidf("the range holds over %d %ss: narrow it with from and to", MaxSteps, cmp.Or(q.By, "day"))
		}
		start, end := around(from)
		steps = append(steps, Step{Start: time.Unix(start, 0).In(calendar.Location())})
		from = end
	}
	return steps, time.Unix(from, 0), nil
}

// bounds returns the half-open range in epoch seconds.
func (q HistoryQuery) bounds(calendar *rules.Calendar, now time.Time) (from, to int64, err error) {
	if to, err = parseBound("to", q.To, calendar, now.Unix()+1); err != nil {
		return 0, 0, err
	}
	from = to
	for range defaultDays {
		from, _ = calendar.Day(from - 1)
	}
	if from, err = parseBound("from", q.From, calendar, from); err != nil {
		return 0, 0, err
	}
	if from >= to {
		return 0, 0, Invalidf("from must be earlier than to, which is exclusive and by default now")
	}
	return from, to, nil
}

func parseBound(name, text string, calendar *rules.Calendar, fallback int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	bound, err := decode.ParseTime(text, calendar.Location())
	if err != nil {
		return 0, Invalidf("%s: %w", name, err)
	}
	return bound.Unix(), nil
}

// addHours adds each hour to the step that holds its start. Both lists are in order of time.
func addHours(steps, hours []Step) {
	for _, hour := range hours {
		for len(steps) > 1 && !hour.Start.Before(steps[1].Start) {
			steps = steps[1:]
		}
		steps[0].Views += hour.Views
		steps[0].Hits += hour.Hits
	}
}
