// Package connect turns settings into clients of Kafka, Redis and Postgres.
//
// Its structs carry their own flags, for commands to embed. No error or log
// line from here holds a secret.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"
)

const (
	startPatience = 30 * time.Second
	pingTimeout   = 10 * time.Second
	pingPause     = 250 * time.Millisecond
)

// newDialer gives up early, since the kernel's own retries grow so far apart
// that a server's return would go unnoticed. Its probes find a peer that
// vanished without closing the connection.
func newDialer() *net.Dialer {
	return &net.Dialer{
		Timeout:         2 * time.Second,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5},
	}
}

// server is what an error needs to tell the user which setting to look at.
type server struct {
	name, address, flags string
	// temporary tells an error that waiting may cure from a refusal.
	temporary func(error) bool
}

// await pings until the server answers, refuses, or has been away too long.
func (s server) await(ctx context.Context, ping func(context.Context) error) error {
	patience, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	var cause error
	for {
		attempt, done := context.WithTimeout(patience, pingTimeout)
		err := ping(attempt)
		done()
		switch {
		case err == nil:
			return nil
		case patience.Err() != nil:
			return s.unreachable(ctx, cause, err)
		case !s.temporary(err):
			return fmt.Errorf("cannot use %s at %s: %w; check %s", s.name, s.address, err, s.flags)
		case cause == nil:
			slog.Warn("waiting for "+s.name, "address", s.address, "for", startPatience, "cause", err)
		}
		cause = err
		select {
		case <-patience.Done():
			return s.unreachable(ctx, cause, err)
		case <-time.After(pingPause):
		}
	}
}

// unreachable prefers the earlier cause, as the last ping was cut short.
func (s server) unreachable(ctx context.Context, earlier, last error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("stopped waiting for %s at %s: %w", s.name, s.address, ctx.Err())
	}
	if earlier != nil {
		last = earlier
	}
	return fmt.Errorf("cannot reach %s at %s: %w; check %s, or start local servers with `viewcount dev`",
		s.name, s.address, last, s.flags)
}

// networkFailure reports whether err says that nobody answered.
func networkFailure(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op != "remote error" // how crypto/tls reports the peer's refusal
	}
	_, unresolved := errors.AsType[*net.DNSError](err)
	return unresolved || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, context.DeadlineExceeded)
}
