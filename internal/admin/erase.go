package admin

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/kafka"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/terminal"
)

// Erase names an item, and with From or To a stretch of its history.
type Erase struct{ Kind, Item, From, To string }

// Erase removes the counts of an item, and covers its records that are in the log now.
func (a *Admin) Erase(ctx context.Context, request Erase) error {
	counter, err := a.Store.Counter(ctx)
	if err != nil {
		return err
	}
	erasure, err := request.erasure(counter.Rules)
	if err != nil {
		return err
	}
	counts, err := a.Store.Erasable(ctx, erasure)
	if err != nil {
		return err
	}
	question := fmt.Sprintf("Erase %s, with %s and %s? This cannot be undone.", request, some(counts.Views, "view"), some(counts.Hits, "hit"))
	if err := terminal.Confirm(ctx, question, a.Yes); err != nil {
		return err
	}
	return a.recordExclusively(ctx, "erase", request.String(), func(*action) (string, error) {
		v, err := a.look(ctx)
		if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
			return "", err
		}
		if erasure, err = request.erasure(v.Rules); err != nil { // a rebuild may have ended while the question stood
			return "", err
		}
		erasure.Ends = v.offsets(logWritten)
		erased, err := a.Store.Erase(ctx, erasure)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Erased %s and %s.", some(erased.Views, "view"), some(erased.Hits, "hit")), nil
	})
}

func (e Erase) String() string {
	text := fmt.Sprintf("%q --kind %q", e.Item, e.Kind)
	if e.From != "" {
		text += fmt.Sprintf(" --from %q", e.From)
	}
	if e.To != "" {
		text += fmt.Sprintf(" --to %q", e.To)
	}
	return text
}

func (e Erase) erasure(counterRules rules.Rules) (erasure aggregator.Erasure, err error) {
	erasure = aggregator.Erasure{Kind: e.Kind, Item: e.Item}
	if reason := decode.CheckID(rules.Item, []byte(e.Item)) + decode.CheckID(rules.Kind, []byte(e.Kind)); reason != "" {
		return erasure, wrongCall("no event can have this item and kind: %s", reason)
	}
	if erasure.Start, err = boundary("--from", e.From, 0, counterRules); err != nil {
		return erasure, err
	}
	if erasure.Finish, err = boundary("--to", e.To, math.MaxInt64, counterRules); err != nil {
		return erasure, err
	}
	if erasure.Start >= erasure.Finish {
		return erasure, wrongCall("--from must be before --to")
	}
	return erasure, nil
}

// boundary reads one end of a stretch. It must not cut a window, whose views cannot be told apart by time.
func boundary(flag, text string, absent int64, counterRules rules.Rules) (int64, error) {
	if text == "" {
		return absent, nil
	}
	if counterRules.Window == rules.Forever {
		return 0, wrongCall("with --window forever a view belongs to no one time, so only a whole item can be erased: leave out %s", flag)
	}
	calendar, err := counterRules.Calendar()
	if err != nil {
		return 0, err
	}
	zone := calendar.Location()
	at, err := decode.ParseTime(text, zone)
	if err != nil {
		return 0, wrongCall("%s: %w", flag, err)
	}
	start, end := calendar.Grain(max(at.Unix(), 1))
	if start != at.Unix() {
		return 0, wrongCall("%s must lie between whole hours and whole windows: give %s or %s", flag, moment(start, zone), moment(end, zone))
	}
	return start, nil
}
