package main

import (
	"context"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/rules"
)

// recountFlags are common to rebuild and verify.
type recountFlags struct {
	Since    string           `placeholder:"TIME" help:"Recount from this event time on, rounded down to whole hours and windows."`
	Memory   memoryFlag       `embed:""`
	Kafka    connect.Kafka    `embed:""`
	Postgres connect.Postgres `embed:""`
	Redis    connect.Redis    `embed:""`
}

func (f *recountFlags) servers() servers {
	s := servers{Kafka: f.Kafka, Postgres: f.Postgres, Redis: &f.Redis}
	s.Memory = f.Memory.limitHeap()
	return s
}

type rebuildCommand struct {
	Discard bool         `env:"-" help:"Remove what a stopped rebuild has counted, and do nothing else."`
	Recount recountFlags `embed:""`
	Rules   rules.Flags  `embed:""`
}

func (c *rebuildCommand) Run(ctx context.Context, root *commands) error {
	return c.Recount.servers().act(ctx, func(s *servers) error {
		if c.Discard {
			return s.DiscardRebuild(ctx)
		}
		s.Yes = root.Yes
		return s.Rebuild(ctx, c.Rules, c.Recount.Since)
	})
}
