package main

import (
	"context"
	"os"

	"github.com/viewcount/viewcount/internal/admin"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/terminal"
)

type statusCommand struct {
	Flags readFlags     `embed:""`
	Kafka connect.Kafka `embed:""`
}

func (c *statusCommand) Run(ctx context.Context) error {
	return servers{Kafka: c.Kafka, Postgres: c.Flags.Postgres, kafkaMayBeDown: true}.act(ctx, func(s *servers) error {
		reader, err := query.NewReader(s.pool, s.Postgres.Schema)
		if err != nil {
			return err
		}
		status, err := s.Status(ctx, reader)
		switch {
		case err != nil:
			return err
		case c.Flags.JSON:
			return terminal.JSON(os.Stdout, status)
		}
		return admin.PrintStatus(os.Stdout, status)
	})
}
