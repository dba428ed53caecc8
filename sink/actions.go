package sink

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/viewcount/viewcount/internal/rules"
)

// ErrBusy says that another command is changing or verifying the counter.
var ErrBusy = errors.New("another command is at work on this counter: wait for it to end (`viewcount status` shows it)")

// Exclusively runs work while no other command does. The lock goes with the process, however that ends.
func (s *Store) Exclusively(ctx context.Context, work func() error) error {
	tx, err := s.begin(ctx, pgx.ReadCommitted, 0)
	if err != nil {
		return err
	}
	defer tx.rollback(ctx)
	if alone, err := value[bool](ctx, tx, "exclude_others", s.Schema); err != nil {
		return err
	} else if !alone {
		return ErrBusy
	}
	return work()
}

// BeginAction records that a command has started.
func (s *Store) BeginAction(ctx context.Context, action, arguments string) (id int64, err error) {
	return ask[int64](ctx, s, "begin_action", action, arguments)
}

// UpdateAction records a command's progress. An outcome ends it.
func (s *Store) UpdateAction(ctx context.Context, id, done, total int64, outcome string) error {
	return s.do(ctx, "update_action", id, done, total, outcome)
}

// AddItemField adds a name for the item, and tells whether it is new.
func (s *Store) AddItemField(ctx context.Context, name string) (added bool, err error) {
	err = s.fenced(ctx, func(tx transaction) error {
		counter, err := tx.counter(ctx)
		if err != nil {
			return err
		}
		var changed rules.Rules
		if changed, added, err = counter.Rules.AddItemField(name); err != nil {
			return err
		} else if !added {
			return errNoChange
		}
		return tx.exec(ctx, "set_rules", changed)
	})
	return added, err
}
