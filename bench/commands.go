//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/viewcount/viewcount/internal/localstack"
)

// secondCounter skips the backlog, for a replay to take.
const secondCounter = "--schema=second"

type commandsScenario struct {
	Workload string `default:"10m" enum:"${workloads}" help:"One of: ${enum}."`
	Imported int    `default:"1000000" help:"How many starting totals to import."`
}

func (s commandsScenario) Run(ctx context.Context, r *rig) error {
	b, err := r.backlog(ctx, r.sized(choose(workloads, s.Workload)[0]))
	if err != nil {
		return err
	}
	return r.try(ctx, viewcount, b, func(t *trial) error {
		if err := t.awaitCounts(ctx, nil); err != nil {
			return err
		}
		caughtUp := time.Since(t.began)
		if err := t.printSizes(ctx); err != nil {
			return err
		}
		return s.timeCommands(ctx, t, caughtUp)
	})
}

func (s commandsScenario) timeCommands(ctx context.Context, t *trial, caughtUp time.Duration) error {
	program := t.processes[0].Path
	servers := localstack.Stack{Kafka: t.kafka, Redis: t.redis, Postgres: t.postgres}
	environment := append(servers.Environment(), "VIEWCOUNT_TOPIC="+t.backlog.topic, "VIEWCOUNT_YES=true")
	second, err := startProcess([]string{program, "run", secondCounter, "--start-from=latest"}, environment, t.path(trialFolder, "second.log"))
	if err != nil {
		return err
	}
	defer second.kill()
	totals := bytes.NewBufferString("kind,item,views\n")
	for i := range s.Imported {
		fmt.Fprintf(totals, "post,%d,%d\n", i*7919%s.Imported, i+1)
	}
	rows := [][]any{{"run", fmt.Sprintf("%.1f", caughtUp.Seconds()), "100%"}}
	for _, call := range [][]string{
		{"verify"}, {"rebuild", "--window=10m"}, {"rebuild", "--window=1h"},
		{"replay", secondCounter, "--from=earliest"}, {"import", secondCounter, "-"}, {"erase", secondCounter, "1", "--kind=post"}, {"status"},
	} {
		command := exec.CommandContext(ctx, program, call...)
		command.Env, command.Stdin = append(os.Environ(), environment...), bytes.NewReader(totals.Bytes())
		began := time.Now()
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", call, err, output)
		}
		took := time.Since(began)
		rows = append(rows, []any{fmt.Sprint(call), fmt.Sprintf("%.1f", took.Seconds()), fmt.Sprintf("%.0f%%", 100*caughtUp.Seconds()/took.Seconds())})
	}
	return printTable("Each command from its start to its end. RATE compares it with the worker's catching up.", []string{"COMMAND", "SECONDS", "RATE"}, rows)
}

func (t *trial) printSizes(ctx context.Context) error {
	var rows [][]any
	for _, size := range []string{"bytes a view in the journal", "bytes an item in totals", "bytes an item and hour in hourly"} {
		bytes, err := t.number(ctx, size)
		if err != nil {
			return err
		}
		rows = append(rows, []any{size, bytes})
	}
	return printTable("Sizes in Postgres, with indexes.", nil, rows)
}
