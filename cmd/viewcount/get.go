package main

import (
	"context"

	"github.com/viewcount/viewcount/internal/query"
)

type getCommand struct {
	Items []string  `arg:"" name:"item" sep:"none" env:"-" help:"The items. An unknown one is 0."`
	Kind  string    `default:"page" help:"The items' kind."`
	Read  readFlags `embed:""`
}

func (c *getCommand) Run(ctx context.Context) error {
	return c.Read.print(ctx, func(reader *query.Reader) (answer, error) {
		counts, err := reader.Counts(ctx, c.Kind, c.Items)
		return countsAnswer(map[string]any{"counts": counts}, counts), err
	})
}
