package main

import "context"

type verifyCommand struct {
	Limit   uint16       `default:"100" placeholder:"100" help:"How many differing items to list."`
	Recount recountFlags `embed:""`
}

func (c *verifyCommand) Run(ctx context.Context) error {
	return c.Recount.servers().act(ctx, func(s *servers) error { return s.Verify(ctx, c.Recount.Since, int(c.Limit)) })
}
