//go:build linux

// Command bench measures viewcount on real servers, beside Flink, Kafka Streams
// and two simpler designs, and checks the counts of each. See README.md.
package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

// settings are the flags that every scenario takes.
type settings struct {
	Events int    `placeholder:"N" help:"How many events, instead of the workload's or scenario's own number."`
	Runs   int    `default:"3" help:"How often to run each contender."`
	Data   string `type:"path" placeholder:"DIR" help:"Keep backlogs here for the next time, and the last run's logs. By default nothing is kept."`

	Binary     string   `type:"existingfile" placeholder:"FILE" help:"A viewcount binary. By default one is built from this checkout."`
	WorkerFlag []string `sep:"none" placeholder:"FLAG" help:"Pass a flag to the worker: --worker-flag=--memory=1GiB."`

	RedisServer     string            `type:"existingfile" placeholder:"FILE" help:"The redis-server to use, instead of the one on the PATH."`
	PostgresSetting map[string]string `placeholder:"NAME=VALUE" help:"Change a setting of Postgres."`

	Java             string        `placeholder:"FILE" help:"The java that runs the peers. By default, the newest under /usr/lib/jvm."`
	Heap             string        `default:"6g" help:"The peers' heap."`
	Threads          int           `default:"2" help:"Flink's parallelism, and the threads of Kafka Streams."`
	FlinkCheckpoints time.Duration `default:"10s" help:"How often Flink takes a checkpoint."`
}

type commands struct {
	Settings settings `embed:""`

	Backlog   backlogScenario   `cmd:"" default:"withargs" help:"Time each contender from its start to its last count in Postgres."`
	Load      loadScenario      `cmd:"" help:"Only load backlogs into --data, for later runs."`
	Memory    memoryScenario    `cmd:"" help:"Compare a worker's peak memory with its --memory."`
	Workers   workersScenario   `cmd:"" help:"Read one backlog with one worker and with several."`
	Commands  commandsScenario  `cmd:"" help:"Time verify, rebuild, replay and import beside a worker, and measure the tables."`
	Send      sendScenario      `cmd:"" help:"Time viewcount send on a file of each format."`
	Latency   latencyScenario   `cmd:"" help:"Time events from publishing until they can be read, at a steady rate."`
	Idle      idleScenario      `cmd:"" help:"Measure the CPU used while no event comes."`
	RedisLoss redisLossScenario `cmd:"" help:"Time the return to counting after Redis has lost every claim."`
}

// Validate is called by kong.
func (c *commands) Validate() error { return c.Settings.check() }

func main() {
	var call commands
	parsed := kong.Parse(&call, kong.Name("go run ./bench"), kong.Vars{
		"workloads":  strings.Join(namesOf(workloads), ","),
		"contenders": strings.Join(namesOf(contenders), ","),
	})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	parsed.BindTo(ctx, (*context.Context)(nil))
	rig, err := newRig(ctx, call.Settings)
	if err == nil {
		err = parsed.Run(rig)
		rig.close()
	}
	stop()
	parsed.FatalIfErrorf(err)
}
