// Package web serves a counter's HTTP API and its dashboard.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-chi/httprate"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/sink"
)

const (
	// poolSize is all that Postgres sees of a server, whatever the traffic. The rankings take one
	// connection at most and scans another, so two are always there for quick reads.
	poolSize = 4

	maxHeaderBytes = 1 << 20
	headerTimeout  = 5 * time.Second
	bodyTimeout    = 20 * time.Second
	answerTimeout  = time.Minute
	idleTimeout    = 2 * time.Minute
	stopTimeout    = publishTimeout + 2*time.Second
)

// Server is one process of the API. Any number may serve one counter.
type Server struct {
	lifetime context.Context // ends a scan when the server stops
	policy   policy
	routes   map[string]route
	listener net.Listener
	pool     *pgxpool.Pool
	reader   *query.Reader
	rankings *query.Rankings
	intake   *intake
	answers  cache
	scans    *semaphore.Weighted // admits one query at a time of those that read a whole table
	beacons  *httprate.RateLimiter

	warnOfProxy sync.Once
}

// Open connects to Postgres and starts to listen. It needs neither Kafka nor a counter to be there yet.
// The caller must go on to Serve, which releases everything.
func Open(ctx context.Context, settings Settings, postgres connect.Postgres, kafka connect.Kafka) (_ *Server, err error) {
	s := &Server{
		scans:   semaphore.NewWeighted(1),
		beacons: httprate.NewRateLimiter(settings.PublicViewsLimit, time.Minute),
	}
	if s.policy, err = settings.policy(); err != nil {
		return nil, SettingsError{err}
	}
	if s.routes, err = s.allRoutes(); err != nil {
		return nil, err
	}
	if s.pool, err = postgres.Open(ctx, poolSize); err != nil {
		return nil, err
	}
	if err := s.start(ctx, postgres.Schema, kafka); err != nil {
		s.pool.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, schema string, kafka connect.Kafka) (err error) {
	if s.reader, err = query.NewReader(s.pool, schema); err != nil {
		return err
	}
	if err := s.reader.Check(ctx); errors.As(err, new(sink.NoCounterError)) {
		slog.Warn("reads will fail until a worker has started", "cause", err)
	} else if err != nil {
		return err
	}
	s.rankings = query.NewRankings(s.reader)
	if s.intake, err = openIntake(ctx, s.reader, kafka); err != nil {
		return err
	}
	if s.listener, err = net.ListenTCP("tcp", s.policy.address); err != nil {
		s.intake.close()
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	return nil
}

// URL is the dashboard's address.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Serve answers requests until ctx ends, and then finishes those that it has begun.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	s.lifetime = ctx
	var background sync.WaitGroup
	background.Go(func() { s.rankings.Keep(ctx) })
	background.Go(func() { s.intake.follow(ctx) })
	server := &http.Server{
		Handler:           s,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		WriteTimeout:      answerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	background.Go(func() {
		<-ctx.Done()
		patience, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		if server.Shutdown(patience) != nil {
			_ = server.Close() // only slow clients are left
		}
	})
	err := server.Serve(s.listener)
	stop()
	background.Wait()
	s.intake.close()
	s.pool.Close()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
