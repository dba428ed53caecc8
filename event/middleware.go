package event

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/felixge/httpsnoop"
)

const (
	minSecretBytes    = 16
	maxUserAgentBytes = 1024 // so that no visitor can fill the buffer with a few requests
)

// Site says how requests become views.
type Site struct {
	// Secret keys the hash of each address: 16 random bytes or more, the same
	// on every server and after every restart, or one visitor becomes several.
	Secret []byte

	// Proxies are the load balancers in front of the site, if any.
	Proxies Proxies

	// Describe, if set, runs after the handler and may change the view: name
	// its kind, item or signed-in viewer. Clearing Item leaves the request out.
	Describe func(*http.Request, *View)
}

// Middleware wraps a handler.
type Middleware func(http.Handler) http.Handler

// Middleware publishes a view for each request that [IsView]. The item is the
// path, and the viewer the hashed address with the user agent. An invalid view,
// such as one with a path past the limit, goes to [Config.OnDrop].
func (p *Publisher) Middleware(site Site) (Middleware, error) {
	if len(site.Secret) < minSecretBytes {
		return nil, errors.New("the site needs a Secret of 16 bytes or more to hash addresses with; make one with `openssl rand -hex 16`")
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !IsView(r.Method, httpsnoop.CaptureMetrics(next, w, r).Code) {
				return
			}
			view := site.View(r)
			if view.Item == "" {
				return
			}
			if err := p.Publish(view); err != nil {
				p.reportDrop(view, fmt.Errorf("invalid view: %w", err))
			}
		})
	}, nil
}

// IsView reports whether a request showed its page: a GET answered 2xx or 304.
func IsView(method string, status int) bool {
	return method == http.MethodGet && (status/100 == 2 || status == http.StatusNotModified)
}

// View describes a request as the middleware does.
func (s Site) View(r *http.Request) View {
	agent := r.UserAgent()
	view := View{
		Item:      r.URL.EscapedPath(),
		IP:        HashAddress(s.Secret, s.Proxies.ClientAddress(r)),
		UserAgent: agent[:min(len(agent), maxUserAgentBytes)],
	}
	if s.Describe != nil {
		s.Describe(r, &view)
	}
	return view
}
