package monitor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/singleflight"
)

const pingTimeout = 2 * time.Second

// Handler serves /healthz, /readyz, /metrics, and profiles.
// Readiness also calls ping, since an idle worker would not notice that a server is down.
func (m *Monitor) Handler(ping func(context.Context) error) http.Handler {
	var pings singleflight.Group // probes take one connection between them
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, nil) })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		_, err, _ := pings.Do("", func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), pingTimeout)
			defer cancel()
			return nil, ping(ctx)
		})
		answer(w, errors.Join(m.trouble(), err))
	})
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.metrics.registry, promhttp.HandlerOpts{}))
	// Not pprof's whole index: its cmdline would show secrets given as flags.
	routes.Handle("GET /debug/pprof/profile", localOnly(http.HandlerFunc(pprof.Profile)))
	routes.Handle("GET /debug/pprof/heap", localOnly(pprof.Handler("heap")))
	routes.Handle("GET /debug/pprof/goroutine", localOnly(pprof.Handler("goroutine")))
	return routes
}

func answer(w http.ResponseWriter, trouble error) {
	if trouble != nil {
		http.Error(w, trouble.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if peer, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !peer.Addr().IsLoopback() {
			http.Error(w, "profiles are served only to this machine", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
