package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/viewcount/viewcount/internal/ingest"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/sink"
)

// mostImported leaves room in 64 bits for the views to come. An overflow would fail every flush.
const mostImported = math.MaxInt64 / 2

// Import sets the starting totals that a file lists.
func (a *Admin) Import(ctx context.Context, name string, file io.Reader) error {
	return a.recordExclusively(ctx, "import", fmt.Sprintf("%q", name), func(running *action) (string, error) {
		imported, err := a.Store.Import(ctx, func(yield func(sink.StartingTotal, error) bool) {
			stopped := errors.New("no more are wanted")
			err := ingest.ReadTotals(file, func(line int, kind, item string, views int64) error {
				if views > mostImported {
					return fmt.Errorf("line %d: %d views are more than the limit of %d", line, views, int64(mostImported))
				}
				running.progress(int64(line), 0)
				if !yield(sink.StartingTotal{Line: line, Kind: kind, Item: item, Views: views}, nil) {
					return stopped
				}
				return nil
			})
			if err != nil && !errors.Is(err, stopped) {
				yield(sink.StartingTotal{}, err)
			}
		})
		if err != nil {
			return "", fmt.Errorf("nothing was imported from %q: %w", name, err)
		}
		return fmt.Sprintf("Set the starting totals of %s: %d new, %d replaced, %d unchanged.", some(imported.Items, "item"),
			imported.Items-imported.Replaced-imported.Unchanged, imported.Replaced, imported.Unchanged), nil
	})
}

// AddItemField adds a name for the item at the end of its list.
func (a *Admin) AddItemField(ctx context.Context, name string) error {
	if _, _, err := rules.Default().AddItemField(name); err != nil {
		return WrongCallError{err}
	}
	return a.recordExclusively(ctx, "rules add", fmt.Sprintf("--item-field %q", name), func(*action) (string, error) {
		switch added, err := a.Store.AddItemField(ctx, name); {
		case err != nil:
			return "", err
		case added:
			return fmt.Sprintf("Added %q to the item's names. `viewcount replay --from earliest` counts the records that were rejected without it.", name), nil
		default:
			return fmt.Sprintf("%q is one of the item's names already.", name), nil
		}
	})
}
