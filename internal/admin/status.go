package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/terminal"
	"github.com/viewcount/viewcount/sink"
)

const (
	shownActions = 5
	exampleBytes = 2000
)

// Status is the counter's status, with the lag as Kafka gives it if Kafka answers.
func (a *Admin) Status(ctx context.Context, reader *query.Reader) (query.Status, error) {
	status, err := reader.Status(ctx)
	if err != nil {
		return status, err
	}
	survey, err := a.glance(ctx)
	if err != nil {
		slog.Warn("the lag is as the workers last saw it", "cause", err)
		return status, nil
	}
	ends := map[int32]int64{}
	for partition, extent := range survey.Partitions {
		if !extent.Offline {
			ends[int32(partition)] = extent.End
		}
	}
	status.SetEnds(ends)
	return status, nil
}

// glance surveys the counter's topic without waiting for it.
func (a *Admin) glance(ctx context.Context) (aggregator.Survey, error) {
	counter, err := a.Store.Counter(ctx)
	if err != nil {
		return aggregator.Survey{}, err
	}
	survey, err := a.Topic.Survey(ctx, nil)
	if err == nil && survey.TopicID != counter.TopicID() {
		err = errors.New("--brokers leads to a topic that the workers have not read")
	}
	return survey, err
}

// Rejected is the records rejected for one reason.
type Rejected struct {
	sink.RejectGroup
	Example string `json:"example,omitempty"` // the start of the latest, if Kafka still has it
}

// Rejects groups the rejects by reason, the most frequent first.
func (a *Admin) Rejects(ctx context.Context) ([]Rejected, error) {
	groups, err := a.Store.RejectGroups(ctx)
	if err != nil || len(groups) == 0 {
		return []Rejected{}, err
	}
	survey, unreachable := a.glance(ctx)
	rejects := make([]Rejected, len(groups))
	for i, group := range groups {
		rejects[i].RejectGroup = group
		if group.InLog && unreachable == nil {
			var value []byte
			value, _, unreachable = a.Topic.Value(ctx, survey.TopicID, group.Partition, group.Offset)
			rejects[i].Example = string(value[:min(len(value), exampleBytes)])
		}
	}
	if unreachable != nil {
		slog.Warn("cannot fetch examples", "cause", unreachable)
	}
	slices.SortStableFunc(rejects, func(a, b Rejected) int { return cmp.Compare(b.Records, a.Records) })
	return rejects, nil
}

// PrintStatus writes a status for people.
func PrintStatus(w io.Writer, s query.Status) error {
	t := s.Totals
	var partitions, actions [][]any
	for _, p := range s.Partitions {
		partitions = append(partitions, []any{p.Partition, owner(p), p.Checkpoint, p.End, p.Lag})
	}
	for _, action := range s.Actions[:min(len(s.Actions), shownActions)] {
		actions = append(actions, []any{action.StartedAt.Format(time.RFC3339), action.Action + " " + action.Arguments, outcome(action)})
	}
	errs := []error{terminal.Table(w, nil, summary(s))}
	section := func(rows [][]any, header ...string) {
		if len(rows) > 0 {
			_, err := fmt.Fprintln(w)
			errs = append(errs, err, terminal.Table(w, header, rows))
		}
	}
	section([][]any{{t.Records, t.Views, t.Repeats, t.Bots, t.Passed, t.Rejects}}, "RECORDS", "VIEWS", "REPEATS", "BOTS", "PASSED OVER", "REJECTS")
	section(partitions, "PARTITION", "OWNER", "CHECKPOINT", "END", "LAG")
	section(actions, "STARTED", "ACTION", "OUTCOME")
	return errors.Join(errs...)
}

func summary(s query.Status) [][]any {
	lines := [][]any{
		{"Counter", fmt.Sprintf("schema %s, topic %s, group %s", s.Schema, s.Topic, s.Group)},
		{"Window", fmt.Sprintf("%s, in %s", s.Rules.Window, s.Rules.Timezone)},
		{"Lag", some(s.Lag, "record")},
	}
	if hits := s.Totals.Views + s.Totals.Repeats; hits > 0 {
		lines = append(lines, []any{"No viewer", fmt.Sprintf("%.1f%% of hits", min(100*float64(s.Totals.NoViewer)/float64(hits), 100))})
	}
	if s.Skipped > 0 {
		lines = append(lines, []any{"Skipped", some(s.Skipped, "offset") + ", which `viewcount replay` would count"})
	}
	if s.PendingReplay > 0 {
		lines = append(lines, []any{"Replay", some(s.PendingReplay, "offset") + " left to read"})
	}
	return lines
}

func owner(p query.Partition) string {
	switch {
	case p.FlushedAt == nil:
		return cmp.Or(p.Owner, "none")
	case p.Stalled:
		return fmt.Sprintf("none (%s last flushed %s)", p.Owner, humanize.Time(*p.FlushedAt))
	}
	return p.Owner
}

func outcome(action query.Action) string {
	switch {
	case action.Running && action.Total > 0:
		return fmt.Sprintf("Running: %d%%", 100*action.Done/action.Total)
	case action.Running:
		return "Running"
	}
	return cmp.Or(action.Outcome, "Killed")
}
