//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/viewcount/viewcount/internal/recount"
)

// contender is a program that reads a topic and writes counts to Postgres.
type contender struct {
	name    string
	family  *family
	args    []string
	copies  int  // processes, if more than one
	keyed   bool // it is right only on a topic keyed by item
	slowCap int  // if set, it is given no more events than this
}

func (c contender) String() string { return c.name }

// family is what contenders that come from one source have in common.
type family struct {
	command func(context.Context, *rig, contender, workload) ([]string, error)
	// progress names a statement that reaches goal in the transaction that writes the last count.
	progress string
	goal     func(recount.Tally) int64
	check    func(context.Context, *trial) error
}

func everyEvent(sum recount.Tally) int64 { return sum.Hits }

var (
	workers   = &family{workerCommand, "checkpoints", everyEvent, checkEverything}
	peers     = &family{peerCommand, "progress", func(sum recount.Tally) int64 { return sum.Views }, checkViews}
	baselines = &family{baselineCommand, "progress", everyEvent, checkEverything}
	// An UPDATE for each view tells no repeats.
	hitCounters = &family{baselineCommand, "progress", everyEvent, checkHits}

	viewcount = contender{name: "viewcount", family: workers}
)

var contenders = []contender{
	viewcount,
	{name: "flink", family: peers, args: []string{"peers.Flink", "maps"}},
	{name: "flink-packed", family: peers, args: []string{"peers.Flink", "packed"}},
	{name: "streams", family: peers, args: []string{"peers.Streams", "memory"}, keyed: true},
	{name: "streams-rocksdb", family: peers, args: []string{"peers.Streams", "rocksdb"}, keyed: true},
	{name: "setnx", family: baselines, args: []string{"setnx"}, slowCap: 1_000_000},
	{name: "update", family: hitCounters, args: []string{"update"}, slowCap: 100_000},
}

// cannot says why the contender cannot count the workload, if so.
func (c contender) cannot(w workload) string {
	switch {
	case c.family == workers:
		return ""
	case w.rules.Window != 0 || w.traffic.NoViewer > 0:
		return "it knows only hourly windows, and events with a viewer"
	case c.keyed && !w.traffic.Keyed:
		return "it needs a topic keyed by item"
	}
	return ""
}

func workerCommand(ctx context.Context, r *rig, c contender, w workload) ([]string, error) {
	program, err := r.viewcountBinary(ctx)
	command := []string{program, "run"}
	if w.rules.Window == recount.Forever {
		command = append(command, "--window=forever")
	}
	return slices.Concat(command, r.WorkerFlag, c.args), err
}

func baselineCommand(ctx context.Context, r *rig, c contender, _ workload) ([]string, error) {
	program, err := r.buildGo(ctx, "./bench/baseline")
	return append([]string{program}, c.args...), err
}

func peerCommand(ctx context.Context, r *rig, c contender, _ workload) ([]string, error) {
	target := filepath.Join(r.checkout, "bench", "peers", "target")
	command := []string{
		r.java(), "-Xms" + r.Heap, "-Xmx" + r.Heap, "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages",
		"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseCompactObjectHeaders",
		"-Dthreads=" + strconv.Itoa(r.Threads),
		fmt.Sprintf("-Dcheckpoints=%dms", r.FlinkCheckpoints.Milliseconds()),
		"-Djava.io.tmpdir=" + r.path(trialFolder),
		"-cp", target + "/classes:" + target + "/dependency/*",
	}
	return append(command, c.args...), r.build(ctx, "mvn", "-q", "-B", "-f", "bench/peers/pom.xml", "compile", "dependency:copy-dependencies")
}

// sized is the workload at the size that --events asks for.
func (r *rig) sized(w workload) workload {
	w.traffic.Events = cmp.Or(r.Events, w.traffic.Events)
	return w
}
