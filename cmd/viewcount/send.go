package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/ingest"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/terminal"
)

type sendCommand struct {
	Files []string `arg:"" optional:"" name:"file" sep:"none" help:"JSON lines, CSV, TSV or access logs, gzipped or not (default: standard input, as for -)."`

	DryRun       bool           `help:"Show how the first lines are read, check the rest, and send nothing."`
	Options      ingest.Options `embed:""`
	Kafka        connect.Kafka  `embed:""`
	KafkaTimeout time.Duration  `group:"Kafka" default:"30s" help:"Give up when a line has waited this long for Kafka."`
}

func (c *sendCommand) Run(ctx context.Context) error {
	if len(c.Files) == 0 {
		c.Files = []string{"-"}
	}
	if err := c.check(); err != nil {
		return err
	}
	read := func(r io.Reader, tally *ingest.Tally) error {
		return ingest.Preview(ctx, os.Stdout, r, c.Options, tally)
	}
	if !c.DryRun {
		publisher, err := c.openPublisher(ctx)
		if err != nil {
			return err
		}
		defer closeAtOnce(publisher)
		read = func(r io.Reader, tally *ingest.Tally) error { return ingest.Send(ctx, publisher, r, c.Options, tally) }
	}
	var invalid int64
	for i, name := range c.Files {
		tally := &ingest.Tally{Name: name, DryRun: c.DryRun}
		if err := errors.Join(readFile(name, tally, read), tally.Report(os.Stdout)); err != nil {
			if i+1 < len(c.Files) {
				err = fmt.Errorf("%w; the files after it were not read", err)
			}
			return fmt.Errorf("%s: %w", terminal.Text(tally.Name), err)
		}
		invalid += tally.Invalid
	}
	if invalid > 0 {
		return fmt.Errorf("invalid lines: %d; they were left out, so mend them and send them alone (--item-field and its like name other fields)", invalid)
	}
	return nil
}

// check finds a wrong call before anything is sent.
func (c *sendCommand) check() error {
	if _, err := c.Options.Apply(rules.Default()); err != nil {
		return usageError{err}
	}
	if err := (&event.View{Item: "any", Kind: c.Options.Kind}).Validate(); err != nil {
		return usagef("--kind: %w", err)
	}
	if c.KafkaTimeout < time.Second {
		return usagef("--kafka-timeout must be 1s or more")
	}
	if c.Options.FromLine != 0 && len(c.Files) > 1 {
		return usagef("--from-line takes one file")
	}
	for _, name := range c.Files {
		if _, err := os.Stat(name); name != "-" && err != nil {
			return err
		}
	}
	return nil
}

func (c *sendCommand) openPublisher(ctx context.Context) (*event.Publisher, error) {
	probe, err := c.Kafka.Open(ctx) // names a wrong address or password before any line is read
	if err != nil {
		return nil, err
	}
	probe.Close()
	options, err := c.Kafka.Options()
	if err != nil {
		return nil, err
	}
	return event.NewPublisher(event.Config{Topic: cmp.Or(c.Kafka.Topic, connect.DefaultTopic), Kafka: options, Timeout: c.KafkaTimeout})
}

// closeAtOnce does not wait: ingest.Send has waited for every line, or has said which it gave up.
func closeAtOnce(publisher *event.Publisher) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = publisher.Close(ended)
}

// readFile reads a file or standard input, showing progress.
func readFile(name string, tally *ingest.Tally, read func(io.Reader, *ingest.Tally) error) (err error) {
	file := os.Stdin
	if name == "-" {
		tally.Name = "standard input"
	} else if file, err = os.Open(name); err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	tally.Live = !info.Mode().IsRegular()
	if term.IsTerminal(int(file.Fd())) {
		slog.Info("reading what you type; end with Ctrl-D")
		return read(file, tally)
	}
	progress := terminal.NewProgress(tally.Name+", bytes", info.Size())
	defer progress.Close()
	return read(&progressReader{Reader: file, progress: progress}, tally)
}

type progressReader struct {
	io.Reader
	progress *terminal.Progress
	done     int64
}

func (p *progressReader) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	p.done += int64(n)
	p.progress.Set(p.done)
	return n, err
}
