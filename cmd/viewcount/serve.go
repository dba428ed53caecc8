package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/web"
)

type serveCommand struct {
	Settings web.Settings     `embed:""`
	Postgres connect.Postgres `embed:""`
	Kafka    connect.Kafka    `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	server, err := c.open(ctx)
	if err != nil {
		return err
	}
	slog.Info("serving the API and the dashboard", "address", server.URL())
	return server.Serve(ctx)
}

func (c *serveCommand) open(ctx context.Context) (*web.Server, error) {
	server, err := web.Open(ctx, c.Settings, c.Postgres, c.Kafka)
	if errors.As(err, new(web.SettingsError)) {
		return nil, usageError{err}
	}
	return server, err
}
