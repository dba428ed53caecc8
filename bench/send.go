//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/twmb/franz-go/pkg/kadm"
)

// sentFile is a file for `viewcount send`. Its line is a format of the item, the viewer and the time.
type sentFile struct{ name, header, line, clock string }

const (
	logLine  = `192.0.2.1 - - [%[3]s] "GET /posts/%[1]d HTTP/1.1" 200 5120 "-" "Mozilla/5.0 (X11; Linux x86_64) Firefox/%[2]d"`
	logClock = "02/Jan/2006:15:04:05 -0700"
)

var sentFiles = []sentFile{
	{"views.jsonl", "", `{"item":"/posts/%d","viewer":"u%d","time":"%s"}`, time.RFC3339},
	{"views.csv", "item,viewer,time\n", "/posts/%d,u%d,%s", time.RFC3339},
	{"access.log", "", logLine, logClock},
	{"access.log.gz", "", logLine, logClock},
}

type sendScenario struct{}

func (sendScenario) Run(ctx context.Context, r *rig) error {
	lines := cmp.Or(r.Events, 3_000_000)
	var rows [][]any
	for _, file := range sentFiles {
		path := r.path(file.name)
		if err := file.write(path, lines); err != nil {
			return err
		}
		var rates, peaks []float64
		for range r.Runs {
			took, peakKiB, err := r.timeSend(ctx, path, lines)
			if err != nil {
				return fmt.Errorf("%s: %w", file.name, err)
			}
			rates, peaks = append(rates, float64(lines)/took.Seconds()), append(peaks, float64(peakKiB)/1024)
		}
		rows = append(rows, []any{file.name, lines, int(median(rates)), int(median(peaks))})
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	title := fmt.Sprintf("viewcount send, from its start to its end: medians of %d.", r.Runs)
	return printTable(title, []string{"FILE", "LINES", "A SECOND", "PEAK MiB"}, rows)
}

func (f sentFile) write(path string, lines int) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if filepath.Ext(path) != ".gz" {
		return f.print(file, lines)
	}
	packed := gzip.NewWriter(file)
	return errors.Join(f.print(packed, lines), packed.Close())
}

func (f sentFile) print(to io.Writer, lines int) error {
	out, random := bufio.NewWriter(to), rand.New(rand.NewPCG(1, 1))
	items, began := rand.NewZipf(random, 1.1, 1, 1_000_000), time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)
	fmt.Fprint(out, f.header)
	for i := range lines {
		fmt.Fprintf(out, f.line+"\n", items.Uint64(), random.IntN(1_000_000), began.Add(time.Duration(i)*time.Millisecond).Format(f.clock))
	}
	return out.Flush()
}

// timeSend fails unless a new topic ends up with a record for each line.
func (r *rig) timeSend(ctx context.Context, path string, lines int) (took time.Duration, peakKiB int64, err error) {
	program, err := r.viewcountBinary(ctx)
	if err != nil {
		return 0, 0, err
	}
	b, err := r.emptyTopic(ctx, headline, "send")
	if err != nil {
		return 0, 0, err
	}
	defer r.deleteOwnTopics(ctx)
	send := exec.CommandContext(ctx, program, "send", "--brokers", r.kafka.Address(), "--topic", b.topic, path)
	began := time.Now()
	if output, err := send.CombinedOutput(); err != nil {
		return 0, 0, fmt.Errorf("%w\n%s", err, output)
	}
	took = time.Since(began)
	return took, send.ProcessState.SysUsage().(*syscall.Rusage).Maxrss, r.checkRecords(ctx, b.topic, lines)
}

func (r *rig) checkRecords(ctx context.Context, topic string, want int) error {
	client, err := r.topic(topic).Open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return err
	}
	records := 0
	ends.Each(func(end kadm.ListedOffset) { records += int(end.Offset) })
	if records != want {
		return fmt.Errorf("the topic has %d records of %d", records, want)
	}
	return nil
}
