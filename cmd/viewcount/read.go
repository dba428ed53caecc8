package main

import (
	"context"
	"errors"
	"os"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/terminal"
)

// readFlags are common to the commands that only read a counter.
type readFlags struct {
	JSON     bool             `help:"Print JSON instead of a table."`
	Postgres connect.Postgres `embed:""`
}

// answer is one result in both its forms.
type answer struct {
	json   any
	header []string
	rows   [][]any
}

// print asks the counter one question and prints the answer.
func (f readFlags) print(ctx context.Context, ask func(*query.Reader) (answer, error)) error {
	pool, err := f.Postgres.Open(ctx, 1)
	if err != nil {
		return err
	}
	defer pool.Close()
	reader, err := query.Open(ctx, pool, f.Postgres.Schema)
	if err != nil {
		return err
	}
	result, err := ask(reader)
	switch {
	case errors.As(err, new(query.InvalidError)):
		return usageError{err}
	case err != nil:
		return err
	case f.JSON:
		return terminal.JSON(os.Stdout, result.json)
	}
	return terminal.Table(os.Stdout, result.header, result.rows)
}

func countsAnswer(json any, counts []query.Count) answer {
	result := answer{json: json, header: []string{"KIND", "ITEM", "VIEWS", "HITS"}}
	for _, count := range counts {
		result.rows = append(result.rows, []any{count.Kind, count.Item, count.Views, count.Hits})
	}
	return result
}
