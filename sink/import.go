package sink

import (
	"context"
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5"
)

// StartingTotal is one line of a file to import.
type StartingTotal struct {
	Line       int
	Kind, Item string
	Views      int64
}

// Imported says what an import did with the items of its file.
type Imported struct {
	Items     int64
	Replaced  int64 // had another starting total
	Unchanged int64
}

// Import sets the starting totals of the given items, all or none. The caller must run it [Store.Exclusively].
func (s *Store) Import(ctx context.Context, totals iter.Seq2[StartingTotal, error]) (Imported, error) {
	defer func() { _ = s.do(context.WithoutCancel(ctx), "drop_import_file") }() // or the next import drops it
	if err := s.stageImport(ctx, totals); err != nil {
		return Imported{}, err
	}
	return inTransaction(ctx, s, func(tx transaction) (Imported, error) {
		if err := tx.execEach(ctx, []string{"plan_large_joins", "analyze_import_file"}); err != nil {
			return Imported{}, err
		}
		if err := tx.refuseListedTwice(ctx); err != nil {
			return Imported{}, err
		}
		imported, err := one[Imported](ctx, tx, "import_summary")
		if err != nil {
			return imported, err
		}
		return imported, tx.execEach(ctx, []string{"lock_counter", "import_totals", "note_imports", "bump_revision"})
	})
}

// stageImport reads the file before any lock is taken, so that a slow pipe holds up no worker.
func (s *Store) stageImport(ctx context.Context, totals iter.Seq2[StartingTotal, error]) error {
	if err := s.do(ctx, "create_import_file"); err != nil {
		return err
	}
	next, stop := iter.Pull2(totals)
	defer stop()
	var unreadable error
	_, err := s.pool.CopyFrom(ctx, pgx.Identifier{s.Schema, "import_file"}, []string{"line", "kind", "item", "views"},
		pgx.CopyFromFunc(func() ([]any, error) {
			total, err, more := next()
			if unreadable = err; !more || err != nil {
				return nil, err
			}
			return []any{total.Line, total.Kind, total.Item, total.Views}, nil
		}))
	if unreadable != nil {
		return unreadable
	}
	return named(err)
}

func (tx transaction) refuseListedTwice(ctx context.Context) error {
	twice, err := all[struct {
		Kind, Item  string
		First, Last int64
	}](ctx, tx, "first_listed_twice")
	if err != nil || len(twice) == 0 {
		return err
	}
	return fmt.Errorf("lines %d and %d both give a total for %q of kind %q: keep one, or add them up", twice[0].First, twice[0].Last, twice[0].Item, twice[0].Kind)
}
