package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/terminal"
)

type rejectsCommand struct {
	Flags readFlags     `embed:""`
	Kafka connect.Kafka `embed:""`
}

func (c *rejectsCommand) Run(ctx context.Context) error {
	return servers{Kafka: c.Kafka, Postgres: c.Flags.Postgres, kafkaMayBeDown: true}.act(ctx, func(s *servers) error {
		rejects, err := s.Rejects(ctx)
		switch {
		case err != nil:
			return err
		case c.Flags.JSON:
			return terminal.JSON(os.Stdout, map[string]any{"rejects": rejects})
		case len(rejects) == 0:
			_, err := fmt.Println("No record is rejected.")
			return err
		}
		var rows [][]any
		for _, r := range rejects {
			rows = append(rows, []any{r.Records, r.Reason, r.LastAt.Format(time.RFC3339), fmt.Sprintf("%d:%d", r.Partition, r.Offset), fmt.Sprintf("%.120s", r.Example)})
		}
		return terminal.Table(os.Stdout, []string{"RECORDS", "REASON", "LAST", "AT", "EXAMPLE"}, rows)
	})
}
