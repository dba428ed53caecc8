// Package admin does to a counter what is not counting: it starts one, replays, rebuilds, verifies and corrects it.
package admin

import (
	"fmt"

	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/sink"
)

// Admin acts on one counter.
type Admin struct {
	Store *sink.Store
	Topic *kafka.Topic
}

// WrongCallError is a request that cannot be meant as it was given.
type WrongCallError struct{ error }

func wrongCall(format string, args ...any) error { return WrongCallError{fmt.Errorf(format, args...)} }
