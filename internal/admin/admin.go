// Package admin does to a counter what is not counting: it starts one, replays, rebuilds, verifies and corrects it.
package admin

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/sink"
)

// Admin acts on one counter. A command sets only the fields that it needs.
type Admin struct {
	Store  *sink.Store
	Topic  *kafka.Topic
	Claims aggregator.Claims
	Memory int64

	Out io.Writer // for results
	Yes bool      // answers every question
}

// WrongCallError is a request that cannot be meant as it was given.
type WrongCallError struct{ error }

func wrongCall(format string, args ...any) error { return WrongCallError{fmt.Errorf(format, args...)} }

var errUnnoticed = errors.New("the topic has lost records or was made anew, and no worker has taken note yet: start `viewcount run`, then try again")

// view is the counter and its log, seen together.
type view struct {
	sink.Counter
	checkpoints []aggregator.Checkpoint
	survey      aggregator.Survey
}

// look fails unless the counter's offsets still name the records that they named when they were stored.
func (a *Admin) look(ctx context.Context) (v view, err error) {
	if v.Counter, err = a.Store.Counter(ctx); err != nil {
		return v, err
	}
	if v.checkpoints, err = a.Store.Checkpoints(ctx); err != nil {
		return v, err
	}
	if v.survey, err = a.Topic.SurveyWhole(ctx, v.checkpoints); err != nil {
		return v, err
	}
	if err = v.State().CheckLog(v.survey); errors.Is(err, aggregator.ErrLogChanged) {
		return v, errUnnoticed
	}
	return v, err
}

// offsets picks one offset of each partition.
func (v view) offsets(pick func(aggregator.Extent) int64) []int64 {
	offsets := make([]int64, len(v.survey.Partitions))
	for partition, extent := range v.survey.Partitions {
		offsets[partition] = pick(extent)
	}
	return offsets
}

func logStart(e aggregator.Extent) int64 { return e.Start }

func logWritten(e aggregator.Extent) int64 { return e.Written }
