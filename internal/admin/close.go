package admin

import (
	"context"
	"log/slog"
	"time"

	"github.com/viewcount/viewcount/internal/rules"
)

// KeepClosingWindows closes windows as they pass the late limit, until ctx ends.
func (a *Admin) KeepClosingWindows(ctx context.Context, lateLimit rules.Span) {
	if lateLimit == rules.Forever {
		return
	}
	ticker := time.NewTicker(min(lateLimit.Duration()/2, time.Minute))
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		closed, err := a.Store.CloseWindows(ctx, lateLimit.Duration())
		if closed > 0 {
			slog.Info("closed windows", "count", closed)
		}
		if err != nil && !failing && ctx.Err() == nil {
			slog.Info("cannot close old windows for now", "cause", err)
		}
		failing = err != nil
	}
}
