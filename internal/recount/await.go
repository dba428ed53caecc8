package recount

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/viewcount/viewcount/internal/connect"
)

// Await returns once the schema's checkpoints stand at the topic's present end.
// It waits out a schema that is not there yet and a Postgres that is down.
func Await(ctx context.Context, topic connect.Kafka, pool *pgxpool.Pool, schema string) error {
	client, err := topic.Open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	ends, err := logEnds(ctx, client, topic.Topic)
	if err != nil {
		return err
	}
	var cause error
	for {
		err := reached(ctx, pool, schema, ends)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%w: %w", ctx.Err(), cmp.Or(cause, err))
		}
		cause = err
		time.Sleep(50 * time.Millisecond)
	}
}

func reached(ctx context.Context, pool *pgxpool.Pool, schema string, ends map[int32]int64) error {
	checkpoints := map[int32]int64{}
	var partition int32
	var next int64
	rows, _ := pool.Query(ctx, "SELECT partition, next_offset FROM "+pgx.Identifier{schema, "checkpoints"}.Sanitize())
	_, err := pgx.ForEachRow(rows, []any{&partition, &next}, func() error {
		checkpoints[partition] = next
		return nil
	})
	if err != nil {
		return err
	}
	for partition, end := range ends {
		if checkpoints[partition] < end {
			return fmt.Errorf("the checkpoints are %v and the log ends at %v", checkpoints, ends)
		}
	}
	return nil
}
