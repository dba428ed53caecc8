package main

import (
	"context"
	"os"

	"github.com/viewcount/viewcount/internal/connect"
)

type importCommand struct {
	File     *os.File         `arg:"" help:"CSV with the columns kind, item and views; - for standard input."`
	Postgres connect.Postgres `embed:""`
}

func (c *importCommand) Run(ctx context.Context) error {
	return servers{Postgres: c.Postgres}.act(ctx, func(s *servers) error { return s.Import(ctx, c.File.Name(), c.File) })
}
