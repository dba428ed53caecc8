package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/sink"
)

// Start is what a worker was told about its counter.
type Start struct {
	Topic string
	Group string // empty if not given
	Rules rules.Flags
	From  Origin
}

// Ensure creates the counter if it is new, and fails unless the stored one agrees with what the worker was told.
func (a *Admin) Ensure(ctx context.Context, start Start) (sink.Counter, error) {
	counter, err := a.Store.Counter(ctx)
	if errors.As(err, new(sink.NoCounterError)) || err == nil && counter.TopicID() == "" && counter.Topic != start.Topic {
		if err := a.create(ctx, start); err != nil {
			return counter, err
		}
		counter, err = a.Store.Counter(ctx)
	}
	if err != nil {
		return counter, err
	}
	if err := counter.CheckTopic(a.Store.Schema, start.Topic); err != nil {
		return counter, err
	}
	if start.Group != "" && start.Group != counter.Group {
		return counter, fmt.Errorf("the workers of schema %q are in group %q, not %q: leave out --group, or give another --schema for a second counter",
			a.Store.Schema, counter.Group, start.Group)
	}
	if compacted, _ := a.Topic.Compacted(ctx); compacted { // a worker needs no right to ask
		slog.Warn("the topic is compacted, so Kafka may drop views before they are counted: set its cleanup.policy to delete")
	}
	return counter, checkRules(counter, start.Rules)
}

func (a *Admin) create(ctx context.Context, start Start) (err error) {
	counter := sink.Counter{Topic: start.Topic, Group: start.Group}
	if counter.Group == "" {
		counter.Group = a.Store.Schema
	}
	if counter.Rules, err = start.Rules.Apply(rules.Default()); err != nil {
		return WrongCallError{err}
	}
	zone, err := counter.Rules.Location()
	if err != nil {
		return err
	}
	survey, err := a.Topic.SurveyWhole(ctx, nil)
	if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return err
	}
	starts, err := a.resolve(ctx, start.From, survey, zone, logStart)
	if err != nil {
		return err
	}
	return a.Store.Create(ctx, counter, survey, starts)
}

// checkRules lets pass the rules that the counter had earlier, so that a rebuild cannot break a deployment's next restart.
func checkRules(counter sink.Counter, given rules.Flags) error {
	wanted, err := given.Apply(counter.Rules)
	if err != nil {
		return WrongCallError{err}
	}
	if wanted.Equal(counter.Rules) {
		return nil
	}
	differences := strings.Join(ruleChanges(counter.Rules, wanted, "%s is %s, not %s"), "; ")
	agrees := func(earlier rules.Rules) bool {
		applied, err := given.Apply(earlier)
		return err == nil && applied.Equal(earlier)
	}
	if slices.ContainsFunc(counter.EarlierRules, agrees) {
		slog.Warn("the flags give rules that this counter no longer has; using the stored ones", "stored", differences)
		return nil
	}
	return fmt.Errorf("this counter has other rules: %s. Leave the flags out to use them, or change them with `viewcount rebuild %s`",
		differences, strings.Join(given.Arguments(), " "))
}

// ruleChanges formats each rule that differs: its flag, its old value and its new one.
func ruleChanges(old, changed rules.Rules, format string) (changes []string) {
	after := changed.Describe()
	for i, rule := range old.Describe() {
		if rule != after[i] {
			changes = append(changes, fmt.Sprintf(format, rule[0], rule[1], after[i][1]))
		}
	}
	return changes
}
