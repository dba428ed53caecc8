package admin

import (
	"context"
	"fmt"
	"strings"

	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/terminal"
	"github.com/viewcount/viewcount/sink"
)

const previewedItems = 10

// Rebuild recounts under the stored rules with the given flags set, shows what will change, asks, and swaps.
func (a *Admin) Rebuild(ctx context.Context, flags rules.Flags, since string) error {
	arguments := strings.Join(append(sinceArgument(since), flags.Arguments()...), " ")
	return a.recordExclusively(ctx, "rebuild", arguments, func(running *action) (string, error) {
		v, err := a.look(ctx)
		if err != nil {
			return "", err
		}
		changed, err := flags.Apply(v.Rules)
		if err != nil {
			return "", WrongCallError{err}
		}
		p, err := a.plan(ctx, v, changed, since)
		if err != nil {
			return "", err
		}
		r, err := a.openRecount(ctx, sink.Rebuild, p, running)
		if err != nil {
			return "", err
		}
		outcome, err := r.rebuild(ctx, p)
		if err != nil && outcome == "" {
			err = fmt.Errorf("%w. The same command resumes the rebuild, and `viewcount rebuild --discard` removes what it has counted", err)
		}
		return outcome, err
	})
}

func (r *recount) rebuild(ctx context.Context, p plan) (string, error) {
	if err := r.approach(ctx); err != nil {
		return "", err
	}
	if err := r.preview(ctx, p); err != nil {
		return "", err
	}
	if err := terminal.Confirm(ctx, "Swap the recount in?", r.Yes); err != nil {
		return "", err
	}
	if err := r.approach(ctx); err != nil {
		return "", err
	}
	generations, err := r.shadow.Swap(ctx, r.catchUp)
	if err != nil {
		return "", err
	}
	r.dropShards(ctx, generations)
	_, err = r.discard(ctx, r.shadow)
	return "Rebuilt: the recount is live.", err
}

func (r *recount) preview(ctx context.Context, p plan) error {
	if err := r.shadow.FindChanges(ctx, r.catchUp); err != nil {
		return err
	}
	changes, err := r.shadow.Comparison(ctx, previewedItems)
	if err != nil {
		return err
	}
	r.running.hideBar()
	for _, change := range ruleChanges(p.Rules, p.rules, "%s changes from %s to %s.") {
		r.say(terminal.Text(change))
	}
	switch {
	case p.since != 0 && p.rules.Equal(p.Rules):
		r.say("The history before " + moment(p.since, p.zone) + " is kept.")
	case p.since != 0:
		r.say("The history before " + moment(p.since, p.zone) + " is kept, and closes: later events for it are rejected.")
	}
	if changes.Items == 0 {
		r.say("No total changes.")
		return nil
	}
	r.say(fmt.Sprintf("The totals of %s change, by %+d views and %+d hits in all. The largest changes:", some(changes.Items, "item"), changes.Views, changes.Hits))
	return r.list(changes)
}

func (a *Admin) list(comparison sink.Comparison) error {
	var rows [][]any
	for _, d := range comparison.Differences {
		rows = append(rows, []any{d.Kind, d.Item, d.Views, d.RecountViews, d.Hits, d.RecountHits})
	}
	return terminal.Table(a.Out, []string{"KIND", "ITEM", "VIEWS", "RECOUNTED", "HITS", "RECOUNTED"}, rows)
}

// DiscardRebuild removes what a rebuild that was stopped has left.
func (a *Admin) DiscardRebuild(ctx context.Context) error {
	return a.recordExclusively(ctx, "rebuild", "--discard", func(*action) (string, error) {
		outcome := "There was no stopped rebuild to discard."
		for _, purpose := range []sink.Purpose{sink.Rebuild, sink.Verify} {
			shadow, err := a.Store.Shadow(purpose, rules.Rules{}, 0)
			if err != nil {
				return "", err
			}
			if existed, err := a.discard(ctx, shadow); err != nil {
				return "", err
			} else if existed {
				outcome = "Discarded the stopped recount."
			}
		}
		return outcome, nil
	})
}

func sinceArgument(since string) []string {
	if since == "" {
		return nil
	}
	return []string{fmt.Sprintf("--since %q", since)}
}
