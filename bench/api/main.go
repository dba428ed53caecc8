//go:build linux

// Command api measures the HTTP API and the reading commands on real servers, with a million items
// and 10 million hourly rows, while a worker is counting. Clients and servers share the machine.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/viewcount/viewcount/internal/terminal"
)

type settings struct {
	Scenarios []string      `arg:"" optional:"" enum:"load,reads,posts,upkeep,commands" help:"Any of ${enum}. By default all but load, which only makes the data."`
	Data      string        `type:"path" placeholder:"DIR" help:"Keep the data and the logs here. The history ages, so make it anew each day. By default nothing is kept."`
	Each      time.Duration `default:"5s" help:"How long to keep up each kind of request."`
	Traffic   int           `default:"10000" help:"Events a second for the worker to count during reads and commands."`
}

var scenarios = map[string]func(*rig, context.Context) error{
	"load":     func(*rig, context.Context) error { return nil },
	"reads":    (*rig).reads,
	"posts":    (*rig).posts,
	"upkeep":   (*rig).upkeep,
	"commands": (*rig).commands,
}

func main() {
	var s settings
	parsed := kong.Parse(&s, kong.Name("go run ./bench/api"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s)
	stop()
	parsed.FatalIfErrorf(err)
}

func run(ctx context.Context, s settings) error {
	r := &rig{settings: s}
	defer r.close()
	if err := r.open(ctx); err != nil {
		return err
	}
	if len(s.Scenarios) == 0 {
		s.Scenarios = []string{"reads", "posts", "upkeep", "commands"}
	}
	for _, name := range s.Scenarios {
		if err := scenarios[name](r, ctx); err != nil {
			return err
		}
	}
	return terminal.Table(os.Stdout, []string{"WHAT", "MEASURED", "GOAL"}, r.results)
}
