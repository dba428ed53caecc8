// Command viewcount counts views exactly, from a Kafka topic into Postgres.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // a static binary in an empty image has no zone files

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/viewcount/viewcount/internal/admin"
)

type commands struct {
	Dev devCommand `cmd:"" help:"Run the whole system on this machine, with nothing to set up."`

	Run runCommand `cmd:"" help:"Run one worker."`

	Serve serveCommand `cmd:"" help:"Serve the HTTP API and the dashboard."`

	Get     getCommand     `cmd:"" help:"Print the counts of items."`
	Top     topCommand     `cmd:"" help:"Print the most viewed items."`
	History historyCommand `cmd:"" help:"Print an item's counts by day or by hour."`
	Send    sendCommand    `cmd:"" help:"Publish views from JSON lines, CSV or access logs."`

	Status  statusCommand  `cmd:"" help:"Print the lag, the owners and the totals by outcome."`
	Rejects rejectsCommand `cmd:"" help:"Print what was rejected and why, with examples."`
	Rules   rulesCommand   `cmd:"" help:"Print the counter's rules."`

	Replay  replayCommand  `cmd:"" help:"Read the topic again, and count what was rejected or skipped."`
	Rebuild rebuildCommand `cmd:"" help:"Recount from the topic, under the same rules or new ones, and swap the result in."`
	Verify  verifyCommand  `cmd:"" help:"Recount from the topic, and list the items that differ."`
	Import  importCommand  `cmd:"" help:"Set starting totals from a CSV file."`
	Erase   eraseCommand   `cmd:"" help:"Remove an item, or a stretch of its history."`

	Completion kongplete.InstallCompletions `cmd:"" help:"Print the line that sets up tab completion in your shell."`

	Yes     bool             `short:"y" help:"Answer any question with yes."`
	Version kong.VersionFlag `help:"Print the version." env:"-"`
}

// usageError is a wrong call that only a command can tell. It exits with status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func newParser() *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("viewcount"),
		kong.Description("Counts views exactly, from a Kafka topic into Postgres."),
		kong.DefaultEnvars("VIEWCOUNT"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"version": version()},
	)
}

func main() {
	os.Exit(execute(os.Args[1:]))
}

func execute(args []string) int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	parser := newParser()
	kongplete.Complete(parser)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	call, err := parser.Parse(args)
	if err != nil {
		parser.Errorf("%s (see viewcount --help)", err)
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	call.BindTo(ctx, (*context.Context)(nil))
	if err = call.Run(); err == nil {
		return 0
	}
	parser.Errorf("%s", err)
	if errors.As(err, new(usageError)) || errors.As(err, new(admin.WrongCallError)) {
		return 2
	}
	return 1
}
