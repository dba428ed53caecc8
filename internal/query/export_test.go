package query

import "context"

// Refresher returns a function that does one turn of Keep.
func (r *Rankings) Refresher() func(context.Context) error {
	source := &ranker{reader: r.reader}
	return func(ctx context.Context) error { return r.refresh(ctx, source) }
}
