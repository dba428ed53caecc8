package main

import (
	"context"

	"github.com/viewcount/viewcount/internal/admin"
	"github.com/viewcount/viewcount/internal/connect"
)

type replayCommand struct {
	From     admin.Origin     `required:"" placeholder:"earliest" help:"Where to start: earliest, a Kafka timestamp, or PARTITION:OFFSET,…."`
	Kafka    connect.Kafka    `embed:""`
	Postgres connect.Postgres `embed:""`
}

func (c *replayCommand) Run(ctx context.Context) error {
	return servers{Kafka: c.Kafka, Postgres: c.Postgres}.act(ctx, func(s *servers) error { return s.Replay(ctx, c.From) })
}
