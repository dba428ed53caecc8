package monitor

import (
	"context"
	"fmt"
	"time"
)

const (
	pingEvery   = 2 * time.Second
	pingTimeout = 4 * time.Second
	// overdue is how long past its time a flush may be. One that ends a large backlog takes seconds.
	overdue = time.Minute
)

// Watch looks for the troubles that bring the worker no error, until ctx ends:
// a server that is frozen, or is down while the topic is quiet, and a lock that someone else keeps.
//
// It calls abort while a server stays away. A connection to a host that has vanished
// gives no error, and would keep the worker waiting long after the server is back.
func (m *Monitor) Watch(ctx context.Context, ping func(context.Context) error, abort func(error), flushInterval time.Duration) {
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pingEvery):
		}
		pinging, cancel := context.WithTimeout(ctx, pingTimeout)
		err := ping(pinging)
		cancel()
		if ctx.Err() != nil {
			return
		}
		m.note(servers, err)
		m.note(silence, m.unexplainedSilence(flushInterval+overdue))
		if err != nil && failing {
			abort(err)
		}
		failing = err != nil
	}
}

func (m *Monitor) unexplainedSilence(limit time.Duration) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.flushed.IsZero() {
		return nil
	}
	if len(m.troubles) > 0 && m.troubles[silence] == nil {
		m.flushed = time.Now()
	}
	if time.Since(m.flushed) < limit {
		return nil
	}
	return fmt.Errorf("no flush for over %s: look for a long transaction that locks the counter's tables", limit)
}
