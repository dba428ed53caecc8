package monitor

import (
	"fmt"
	"net/http"
	"net/http/pprof"
	"net/netip"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves /healthz, /readyz, /metrics, and profiles.
func (m *Monitor) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, nil) })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { answer(w, m.trouble()) })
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
