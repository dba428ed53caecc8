package main

import (
	"context"
	"strings"
	"time"

	"github.com/viewcount/viewcount/internal/query"
)

type historyCommand struct {
	Item string    `arg:"" env:"-" help:"The item."`
	Kind string    `default:"page" help:"The item's kind."`
	By   string    `default:"day" enum:"hour,day" help:"A row for each hour or day of the counter's time zone."`
	From string    `placeholder:"TIME" help:"The start, such as 2027-01-02 or 2027-01-02T10:00:00Z (default: 30 days before the end)."`
	To   string    `placeholder:"TIME" help:"The end, exclusive (default: now)."`
	Read readFlags `embed:""`
}

func (c *historyCommand) Run(ctx context.Context) error {
	layout := time.DateOnly
	if c.By == "hour" {
		layout = "2006-01-02 15:04 -0700" // the offset tells apart the hours that a clock change repeats
	}
	return c.Read.print(ctx, func(reader *query.Reader) (answer, error) {
		history, err := reader.History(ctx, query.HistoryQuery{Kind: c.Kind, Item: c.Item, By: c.By, From: c.From, To: c.To})
		result := answer{json: history, header: []string{strings.ToUpper(c.By) + " (" + history.Timezone + ")", "VIEWS", "HITS"}}
		for _, step := range history.Steps {
			result.rows = append(result.rows, []any{step.Start.Format(layout), step.Views, step.Hits})
		}
		return result, err
	})
}
