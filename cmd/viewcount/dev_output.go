package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/alecthomas/kong"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/query"
)

// welcome says what is running and what to try next.
func (c *devCommand) welcome(stack *localstack.Stack, worker *runCommand, dashboard string) error {
	variables, err := variablesToReach(worker)
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(out, "\nviewcount is running. Ctrl-C stops it.\n\n")
	fmt.Fprintf(out, "  Dashboard\t%s\tand the HTTP API\n", dashboard)
	fmt.Fprintf(out, "  Kafka\t%s\t%s\n", stack.Kafka.Address(), stack.Kafka)
	fmt.Fprintf(out, "  Postgres\t%s\t%s\n", stack.Postgres.Address(), stack.Postgres)
	fmt.Fprintf(out, "  Redis\t%s\t%s\n", stack.Redis.Address(), stack.Redis)
	fmt.Fprintf(out, "  Data\t%s\n\nIn another terminal:\n\n", c.Data)
	for _, variable := range variables {
		fmt.Fprintln(out, "  export", variable)
	}
	program := invocation()
	fmt.Fprintf(out, `  echo '{"item":"/hello","viewer":"me"}' | %s send`+"\n", program)
	fmt.Fprintf(out, "  %s get /hello\n", program)
	if c.Demo {
		fmt.Fprintf(out, "  %s history --kind post sourdough-for-beginners\n", program)
	}
	fmt.Fprintf(out, "  %s top\n  %[1]s status\n\n", program)
	return out.Flush()
}

// variablesToReach lists what another command needs in its environment to find
// the worker's counter: nothing, unless a setting was changed here or there.
func variablesToReach(worker *runCommand) (variables []string, err error) {
	var usual runCommand
	if err := kong.ApplyDefaults(&usual); err != nil {
		return nil, err
	}
	for _, setting := range []struct{ name, value, usual string }{
		{"VIEWCOUNT_BROKERS", worker.Kafka.Brokers[0], usual.Kafka.Brokers[0]},
		{"VIEWCOUNT_TOPIC", worker.Kafka.Topic, connect.DefaultTopic},
		{"VIEWCOUNT_POSTGRES", worker.Postgres.URL, usual.Postgres.URL},
		{"VIEWCOUNT_SCHEMA", worker.Postgres.Schema, usual.Postgres.Schema},
		{"VIEWCOUNT_REDIS", worker.Redis.URL, usual.Redis.URL},
	} {
		if cmp.Or(os.Getenv(setting.name), setting.usual) != setting.value {
			variables = append(variables, setting.name+"="+setting.value)
		}
	}
	return variables, nil
}

// invocation is how the user can start this program again.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/viewcount"
	}
	return os.Args[0]
}

// showTotals lets the demo's counts be seen rising, until the context ends.
func showTotals(ctx context.Context, reader *query.Reader) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(3 * time.Second):
		}
		if status, err := reader.Status(ctx); err == nil { // the worker reports outages
			slog.Info("counted", "views", status.Totals.Views, "repeats", status.Totals.Repeats, "bots", status.Totals.Bots)
		}
	}
}
