package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/viewcount/viewcount/internal/decode"
)

const (
	maxLineBytes   = decode.MaxRecord
	lookAheadLines = 100
	readBytes      = 256 << 10
	meteredBytes   = 4 << 10 // keeps a parser's read-ahead short, since finding its line walks it
)

var errTooLong = LineError{Cause: "longer than 1 MiB"}

// text is a file's content as UTF-8 with "\n" line ends.
type text struct {
	*bufio.Reader
	source io.Reader
}

func newText(r io.Reader) *text {
	return &text{bufio.NewReaderSize(r, maxLineBytes+len("\n")), r}
}

func openText(r io.Reader) (*text, error) {
	raw := bufio.NewReaderSize(r, readBytes)
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r = raw
	if string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(raw); err != nil {
			return nil, fmt.Errorf("read gzip: %w", err)
		}
	}
	return newText(&lineEnds{Reader: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}), nil
}

// lookAhead shows the first lines that are not blank to done, until it returns
// true, and then puts them all back. It returns the first of them. It reads no
// further than it must, since a pipe may have no more to give yet.
func (t *text) lookAhead(done func(number int, line []byte) bool) (first string, err error) {
	var seen []byte
	defer func() {
		unseen, _ := t.Peek(t.Buffered())
		*t = *newText(io.MultiReader(bytes.NewReader(append(seen, unseen...)), t.source))
	}()
	for number, shown := 1, 0; shown < lookAheadLines && len(seen) < maxLineBytes && err == nil; number++ {
		var line []byte
		line, err = t.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
		seen = append(seen, line...)
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if shown++; shown == 1 {
			first = string(line)
		}
		if done(number, line) {
			return first, nil
		}
	}
	if slices.Contains(seen, 0) {
		return "", errors.New("this is not text; save a workbook as CSV UTF-8, and unpack any archive but gzip")
	}
	return first, nil
}

// lines calls each for every line that is not blank, trimmed. A line past the limit comes as nil.
func (t *text) lines(each func(number int, line []byte) error) error {
	for number := 1; ; number++ {
		line, err := t.ReadSlice('\n')
		tooLong := errors.Is(err, bufio.ErrBufferFull)
		for errors.Is(err, bufio.ErrBufferFull) {
			line = nil
			_, err = t.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return readError(number, err)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 || tooLong {
			if err := each(number, line); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
}

func readError(line int, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short")
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// lineEnds turns "\r\n", and the lone "\r" of a Mac spreadsheet, into "\n".
type lineEnds struct {
	io.Reader
	afterReturn bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if !l.afterReturn && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !l.afterReturn {
			kept = append(kept, c)
		}
		l.afterReturn = c == '\r'
	}
	return len(kept), err
}

// meter stops a parser that would read on without end for one row or object.
type meter struct {
	io.Reader
	read, limit int64
	exceeded    bool
}

// allow lets the next value take up to maxLineBytes from the given offset.
func (m *meter) allow(offset int64) { m.limit = offset + maxLineBytes + 1 }

func (m *meter) Read(p []byte) (int, error) {
	if m.read >= m.limit {
		m.exceeded = true
		return 0, errTooLong
	}
	n, err := m.Reader.Read(p[:min(int64(len(p)), m.limit-m.read, meteredBytes)])
	m.read += int64(n)
	return n, err
}
