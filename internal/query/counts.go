package query

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"github.com/viewcount/viewcount/event"
)

// Count is an item's views, and its hits: views plus repeats.
type Count struct {
	Kind  string `json:"kind"`
	Item  string `json:"item"`
	Views int64  `json:"views"`
	Hits  int64  `json:"hits"`
}

// Counts returns the items' totals in the order asked. An unknown item is 0.
func (r *Reader) Counts(ctx context.Context, kind string, items []string) ([]Count, error) {
	if err := checkNames(kind, items...); err != nil {
		return nil, err
	}
	counts, err := collect[Count](ctx, r.pool, r.sql["counts"], cmp.Or(kind, event.DefaultKind), items)
	return counts, r.explain(err)
}

// Search returns the items whose names hold text in any letter case: an exact match, then the most viewed.
// With no kind it looks in all. It reads every row of totals.
func (r *Reader) Search(ctx context.Context, kind, text string, limit int) ([]Count, error) {
	if err := checkNames(kind, text); err != nil {
		return nil, err
	}
	counts, err := collect[Count](ctx, r.pool, r.sql["search"], kind, text, limit)
	return counts, r.explain(err)
}

// checkNames refuses what no event can be named and Postgres would not take as text.
func checkNames(kind string, items ...string) error {
	if !isText(kind) {
		return Invalidf("the kind holds NUL or is not UTF-8")
	}
	for i, item := range items {
		if item == "" {
			return Invalidf("item %d is empty", i+1)
		}
		if !isText(item) {
			return Invalidf("item %d holds NUL or is not UTF-8", i+1)
		}
	}
	return nil
}

func isText(name string) bool { return utf8.ValidString(name) && !strings.Contains(name, "\x00") }
