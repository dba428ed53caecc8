package main

import (
	"cmp"
	"context"

	"github.com/viewcount/viewcount/internal/admin"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/decode"
)

type eraseCommand struct {
	Item     string           `arg:"" help:"The item to erase."`
	Kind     string           `placeholder:"page" help:"The item's kind."`
	From     string           `placeholder:"TIME" help:"Erase only the history from this time on."`
	To       string           `placeholder:"TIME" help:"Erase only the history before this time."`
	Kafka    connect.Kafka    `embed:""`
	Postgres connect.Postgres `embed:""`
}

func (c *eraseCommand) Run(ctx context.Context, root *commands) error {
	return servers{Kafka: c.Kafka, Postgres: c.Postgres}.act(ctx, func(s *servers) error {
		s.Yes = root.Yes
		return s.Erase(ctx, admin.Erase{Kind: cmp.Or(c.Kind, decode.DefaultKind), Item: c.Item, From: c.From, To: c.To})
	})
}
