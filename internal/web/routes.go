package web

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

var (
	//go:embed dashboard
	dashboardFiles embed.FS
	//go:embed openapi.json
	openAPI []byte
)

// handler writes a successful answer, or returns an error for writeError.
type handler func(http.ResponseWriter, *http.Request) error

// route is what one path does.
type route struct {
	method   string
	audience audience
	handle   handler
	params   []string // the only query parameters that a read sees
}

func (s *Server) apiRoutes() map[string]route {
	return map[string]route{
		"/v1/counts":       s.read(countReaders, jsonType, s.counts, "kind", "item"),
		"/v1/badge.svg":    s.read(countReaders, "image/svg+xml", s.badge, "kind", "item"),
		"/v1/top":          s.read(insiders, jsonType, s.top, "kind", "since", "limit"),
		"/v1/history":      s.read(insiders, jsonType, s.history, "kind", "item", "by", "from", "to"),
		"/v1/search":       s.read(insiders, jsonType, s.search, "kind", "q", "limit"),
		"/v1/status":       s.read(insiders, jsonType, s.status),
		"/v1/views":        {method: http.MethodPost, audience: producers, handle: s.postViews},
		"/v1/openapi.json": {method: http.MethodGet, audience: visitors, handle: constant(openAPI)},
		"/healthz":         {method: http.MethodGet, audience: anyone, handle: constant([]byte(`{"ok":true}` + "\n"))},
	}
}

func (s *Server) allRoutes() (map[string]route, error) {
	routes := s.apiRoutes()
	err := fs.WalkDir(dashboardFiles, "dashboard", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			path := strings.TrimSuffix(strings.TrimPrefix(name, "dashboard"), "index.html")
			routes[path] = route{method: http.MethodGet, audience: visitors, handle: dashboardFile(name)}
		}
		return err
	})
	return routes, err
}

func constant(body []byte) handler {
	return func(w http.ResponseWriter, _ *http.Request) error {
		write(w, http.StatusOK, jsonType, body)
		return nil
	}
}

func dashboardFile(name string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Security-Policy",
			"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		http.ServeFileFS(w, r, dashboardFiles, name)
		return nil
	}
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()["X-Content-Type-Options"] = nosniff
	w.Header()["Cache-Control"] = noStore
	if err := s.dispatch(w, r); err != nil {
		writeError(w, err)
	}
}

// Shared header values spare every answer some allocations.
var (
	nosniff = []string{"nosniff"}
	noStore = []string{"no-store"}
)

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) error {
	route, found := s.routes[r.URL.Path]
	if !found {
		return failf(http.StatusNotFound, "there is no such route; /v1/openapi.json lists them")
	}
	if s.policy.isBeacon(route.audience, r) {
		route.handle = s.postBeacon
	}
	if err := s.policy.admit(route.audience, w.Header(), r); err != nil {
		return err
	}
	switch {
	case r.Method == route.method, r.Method == http.MethodHead && route.method == http.MethodGet:
		return route.handle(w, r)
	case r.Method == http.MethodOptions:
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
		w.Header().Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	w.Header().Set("Allow", route.method)
	return failf(http.StatusMethodNotAllowed, "this route takes %s", route.method)
}
