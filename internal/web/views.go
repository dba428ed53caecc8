package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/decode"
)

const (
	maxBodyBytes = 8 << 20
	maxEvents    = 100_000
)

// receipt says what Kafka has taken, and how much of that the counter's rules will not count.
type receipt struct {
	Accepted int `json:"accepted"`
	Bots     int `json:"bots,omitempty"`
	Passed   int `json:"passed,omitempty"`
}

// postViews publishes the body's events as they are, and only if all are valid.
func (s *Server) postViews(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r, maxBodyBytes)
	if err != nil {
		return err
	}
	records, err := splitEvents(body)
	if err != nil {
		return err
	}
	to := s.intake.target.Load()
	taken, err := to.judge(records)
	if err != nil {
		return err
	}
	return accept(w, r, to, records, taken)
}

func accept(w http.ResponseWriter, r *http.Request, to *target, records []event.Record, taken receipt) error {
	body, err := encode(taken, to.publish(r.Context(), records))
	if err == nil {
		write(w, http.StatusAccepted, jsonType, body)
	}
	return err
}

func readBody(w http.ResponseWriter, r *http.Request, most int64) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, failf(http.StatusUnsupportedMediaType, "send the body uncompressed")
	}
	var body []byte
	var err error
	if r.ContentLength <= most {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, most))
	}
	switch {
	case r.ContentLength > most || errors.As(err, new(*http.MaxBytesError)):
		return nil, failf(http.StatusRequestEntityTooLarge, "the body is over %s", humanize.IBytes(uint64(most)))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, failf(http.StatusRequestTimeout, "the body did not arrive within %s", bodyTimeout)
	case err != nil:
		return nil, failf(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	return body, nil
}

// splitEvents takes one event, an array of events, or JSON lines.
func splitEvents(body []byte) (records []event.Record, err error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return nil, failf(http.StatusBadRequest, "the body is empty: send one event, an array or JSON lines")
	}
	if body[0] == '[' {
		return splitArray(body)
	}
	values := json.NewDecoder(bytes.NewReader(body))
	for values.InputOffset() < int64(len(body)) && err == nil {
		records, err = appendNext(records, values)
	}
	return records, err
}

func splitArray(body []byte) (records []event.Record, err error) {
	values := json.NewDecoder(bytes.NewReader(body))
	_, _ = values.Token() // the bracket that the caller saw
	for values.More() {
		if records, err = appendNext(records, values); err != nil {
			return nil, err
		}
	}
	if _, err := values.Token(); err != nil || values.InputOffset() < int64(len(body)) {
		return nil, failf(http.StatusBadRequest, "the array is not closed, or something follows it")
	}
	return records, nil
}

func appendNext(records []event.Record, values *json.Decoder) ([]event.Record, error) {
	if len(records) == maxEvents {
		return nil, failf(http.StatusRequestEntityTooLarge, "the body holds over %d events", maxEvents)
	}
	var value json.RawMessage
	if err := values.Decode(&value); err != nil {
		return nil, invalidEvent(len(records), "not JSON: "+err.Error())
	}
	if len(value) > event.MaxRecordBytes {
		return nil, invalidEvent(len(records), fmt.Sprintf("longer than %d bytes", event.MaxRecordBytes))
	}
	return append(records, event.Record{Value: value}), nil
}

func invalidEvent(index int, reason string) error {
	invalid := failf(http.StatusBadRequest, "event %d: %s; nothing was published", index+1, reason)
	invalid.Event = index + 1
	return invalid
}

// judge reads the records as a worker will, and gives each its key.
func (t *target) judge(records []event.Record) (receipt, error) {
	decoder := t.decoders.borrow()
	defer t.decoders.giveBack(decoder)
	taken, now := receipt{Accepted: len(records)}, time.Now()
	var read decode.Event
	for i := range records {
		switch outcome, reason := decoder.Decode(records[i].Value, now, &read); outcome {
		case decode.Rejected:
			return taken, invalidEvent(i, reason)
		case decode.Bot:
			taken.Bots++
		case decode.Passed:
			taken.Passed++
		case decode.Hit:
			records[i].Key = event.Key(read.Item, read.Who)
		}
	}
	return taken, nil
}
