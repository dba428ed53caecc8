package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/viewcount/viewcount/event"
)

// These bound memory, and keep what is under way within the publisher's buffer.
const (
	batchRecords    = 4096
	batchBytes      = 1 << 20
	batchesUnderWay = 8
)

// Send publishes the views in r as they come, and counts the lines in tally. It
// returns nil only when Kafka has acknowledged every view. Any other outcome
// says from which line to go on. When ctx ends it stops reading, and waits for
// the lines that it has read.
func Send(ctx context.Context, publisher *event.Publisher, r io.Reader, options Options, tally *Tally) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := sender{publisher: publisher, tally: tally, underWay: make(chan batch, batchesUnderWay), now: time.Now()}
	acknowledged := make(chan error, 1)
	go func() { acknowledged <- s.collect(context.WithoutCancel(ctx), stop) }()

	err := Read(&flushingReader{interruptible(ctx, r), s.flush}, options, s.add)
	var fault LineError
	if !errors.As(err, &fault) || fault.Cause != ambiguousDate { // the flag may change how earlier lines read
		s.flush()
	}
	close(s.underWay)
	if refusal := <-acknowledged; refusal != nil {
		return fmt.Errorf("%w; %s; some unconfirmed lines may have arrived", refusal, s.progress("no line was confirmed"))
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; %s", err, s.progress("nothing was sent"))
}

// batch is views on their way to Kafka.
type batch struct {
	delivery          *event.Delivery
	records, nextLine int
}

type sender struct {
	publisher *event.Publisher
	tally     *Tally
	now       time.Time

	records         []event.Record // gathered for the next batch
	bytes, nextLine int

	underWay chan batch
	resumeAt int // Kafka has every view before this line; belongs to collect until that returns
}

func (s *sender) add(line *Line) error {
	if record, ok := s.tally.Note(line, s.now); ok {
		s.records, s.bytes, s.nextLine = append(s.records, record), s.bytes+len(record.Value), line.Number+1
		if line.mayShare {
			s.nextLine = line.Number
		}
	}
	if len(s.records) == batchRecords || s.bytes >= batchBytes {
		s.flush()
	}
	return nil
}

func (s *sender) flush() {
	if len(s.records) > 0 {
		s.underWay <- batch{s.publisher.Begin(s.records), len(s.records), s.nextLine}
	}
	s.records, s.bytes, s.now = s.records[:0], 0, time.Now()
}

// collect waits for the batches in order, and stops the reading at the first that fails.
func (s *sender) collect(ctx context.Context, stop context.CancelCauseFunc) (refusal error) {
	for next := range s.underWay {
		if refusal != nil {
			continue
		}
		if refusal = next.delivery.Wait(ctx); refusal != nil {
			stop(refusal)
			continue
		}
		s.tally.Sent, s.resumeAt = s.tally.Sent+int64(next.records), next.nextLine
	}
	return refusal
}

func (s *sender) progress(ifNone string) string {
	if s.tally.Sent == 0 {
		return ifNone
	}
	return fmt.Sprintf("the lines before %d were sent, so go on with --from-line %[1]d", s.resumeAt)
}

// flushingReader sends off what has been read before it waits for more, as a
// pipe may make it wait for hours.
type flushingReader struct {
	io.Reader
	flush func()
}

func (f *flushingReader) Read(p []byte) (int, error) {
	f.flush()
	return f.Reader.Read(p)
}

// interruptible returns a reader that fails once ctx ends, even in a read that is waiting.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.CopyBuffer(in, struct{ io.Reader }{r}, make([]byte, readBytes)) // hide WriteTo and its small buffer
		in.CloseWithError(err)
	}()
	return out
}
