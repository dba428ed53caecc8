package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/sink"
)

const jsonType = "application/json"

// failure is an error as a client gets it.
type failure struct {
	status  int
	Message string `json:"error"`
	Event   int    `json:"event,omitempty"`   // which event of the body is at fault, from 1
	Missing string `json:"missing,omitempty"` // what a 503 is waiting for: counter, postgres or kafka
}

func (f failure) Error() string { return f.Message }

func failf(status int, format string, args ...any) failure {
	return failure{status: status, Message: fmt.Sprintf(format, args...)}
}

var outageLog = rate.Sometimes{Interval: 30 * time.Second}

// unavailable gives the cause to the log alone: it may name hosts and roles, and the client may be a stranger.
func unavailable(missing, message string, cause error) failure {
	if !errors.Is(cause, context.Canceled) {
		outageLog.Do(func() { slog.Error(message, "cause", cause) })
	}
	return failure{status: http.StatusServiceUnavailable, Message: message + "; the server's log has the cause", Missing: missing}
}

// asFailure takes any error that no handler has worded for one of Postgres.
func asFailure(err error) failure {
	if worded, ok := errors.AsType[failure](err); ok {
		return worded
	}
	switch {
	case errors.As(err, new(query.InvalidError)):
		return failure{status: http.StatusBadRequest, Message: err.Error()}
	case errors.As(err, new(sink.NoCounterError)):
		return failure{status: http.StatusServiceUnavailable, Message: err.Error(), Missing: "counter"}
	case errors.Is(err, context.DeadlineExceeded):
		return unavailable("postgres", "Postgres did not answer in time", err)
	}
	return unavailable("postgres", "Postgres cannot be read", err)
}

func writeError(w http.ResponseWriter, err error) {
	f := asFailure(err)
	w.Header()["Cache-Control"] = noStore
	if f.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	body, _ := encode(f, nil) // text and a number always encode
	write(w, f.status, jsonType, body)
}

// encode takes a query's results as they come.
func encode(value any, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(value)
	return append(body, '\n'), err
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only when the client has gone
}
