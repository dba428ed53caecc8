package ingest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

func (r *reader) readJSONLines() error {
	return r.readObjects(r.text.lines, false)
}

func (r *reader) readJSONDocument() error {
	return r.readObjects(r.text.jsonValues, true)
}

// readObjects reads each object with the worker's own decoder, so both agree on what is valid.
func (r *reader) readObjects(objects func(each func(number int, object []byte) error) error, mayShareLines bool) error {
	decoder, err := decode.New(r.named)
	if err != nil {
		return err
	}
	var values decode.Values
	var line Line
	return objects(func(number int, object []byte) error {
		line = Line{Number: number, mayShare: mayShareLines}
		if object == nil {
			line.Invalid = errTooLong
		} else if line.Invalid.Cause = decoder.Read(object, &values); line.Invalid.Cause == "" {
			text := &values.Text
			line.View = event.View{
				Item: string(text[rules.Item]), Kind: string(text[rules.Kind]), Viewer: string(text[rules.Viewer]),
				IP: string(text[rules.IP]), UserAgent: string(text[rules.UserAgent]), EventID: string(text[rules.EventID]),
				Time: markZoneless(values.Time),
			}
		}
		return r.emit(&line)
	})
}

// jsonValues calls each for every element of an array, or for each of a run of
// objects, however they are laid out. Nothing can be read past a syntax error.
func (t *text) jsonValues(each func(number int, value []byte) error) error {
	var lines lineCounter
	source := &meter{Reader: io.TeeReader(t, &lines)}
	decoder := json.NewDecoder(source)
	position := func() int { // the line that the decoder has reached
		var ahead lineCounter
		_, _ = io.Copy(&ahead, decoder.Buffered())
		return int(lines-ahead) + 1
	}
	var value json.RawMessage
	for inArray := false; ; {
		source.allow(decoder.InputOffset())
		var err error
		if more := decoder.More(); !more || !inArray && nextByte(decoder) == '[' {
			_, err = decoder.Token() // a bracket, or the end
			if errors.Is(err, io.EOF) && !inArray {
				return nil
			}
			inArray = more
		} else if err = decoder.Decode(&value); err == nil {
			if err := each(position()-bytes.Count(value, []byte("\n")), value); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return fmt.Errorf("in or after %w", readError(position(), err))
		}
	}
}

// nextByte is valid after More, which has skipped white space.
func nextByte(decoder *json.Decoder) byte {
	var next [1]byte
	_, _ = decoder.Buffered().Read(next[:])
	return next[0]
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
