package main

import (
	"context"

	"github.com/viewcount/viewcount/internal/query"
)

type topCommand struct {
	Kind  string    `help:"Rank this kind alone (default: all kinds together)."`
	Since string    `default:"all" placeholder:"PERIOD" help:"A period that ends now, such as 1h, 24h, 7d or 30d, taken in whole hours (default: all time)."`
	Limit int       `default:"10" help:"How many items."`
	Read  readFlags `embed:""`
}

func (c *topCommand) Run(ctx context.Context) error {
	since, err := query.ParsePeriod(c.Since)
	if err != nil {
		return usageError{err}
	}
	if c.Limit < 1 {
		return usagef("--limit must be 1 or more")
	}
	return c.Read.print(ctx, func(reader *query.Reader) (answer, error) {
		ranking, err := reader.Top(ctx, query.TopQuery{Kind: c.Kind, Since: since, Limit: c.Limit})
		return countsAnswer(ranking, ranking.Counts), err
	})
}
