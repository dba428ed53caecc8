package event_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/event"
)

var secret = []byte("0123456789abcdef")

func TestClientAddress(t *testing.T) {
	proxies, err := event.ParseProxies("10.0.0.0/8", "127.0.0.1", "fd00::/8")
	require.NoError(t, err)
	for name, c := range map[string]struct {
		proxies   event.Proxies
		peer      string
		forwarded []string
		want      string
	}{
		"nobody is trusted by default": {nil, "10.0.0.1:80", []string{"192.0.2.1"}, "10.0.0.1"},
		"a stranger's header":          {proxies, "192.0.2.9:80", []string{"192.0.2.1"}, "192.0.2.9"},
		"a proxy's header":             {proxies, "10.0.0.1:80", []string{"192.0.2.1"}, "192.0.2.1"},
		"a forged start":               {proxies, "10.0.0.1:80", []string{"192.0.2.66, 192.0.2.1, 10.0.0.2"}, "192.0.2.1"},
		"several headers":              {proxies, "10.0.0.1:80", []string{"192.0.2.66", "192.0.2.1:5000"}, "192.0.2.1"},
		"a client inside":              {proxies, "10.0.0.1:80", []string{"10.0.0.7"}, "10.0.0.7"},
		"junk":                         {proxies, "10.0.0.1:80", []string{"192.0.2.66, unknown"}, "10.0.0.1"},
		"no header":                    {proxies, "10.0.0.1:80", nil, "10.0.0.1"},
		"IPv6":                         {proxies, "[fd00::1%eth0]:80", []string{"[2001:DB8::1]:443"}, "2001:db8::1"},
		"IPv4 in IPv6":                 {proxies, "[::ffff:10.0.0.1]:80", []string{"::ffff:192.0.2.1"}, "192.0.2.1"},
		"a Unix socket":                {proxies, "@", []string{"192.0.2.1"}, "192.0.2.1"},
	} {
		request := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.forwarded}}
		assert.Equal(t, c.want, c.proxies.ClientAddress(request).String(), name)
	}
	_, err = event.ParseProxies("balancer")
	require.ErrorContains(t, err, `"balancer"`)
}

func TestHashDependsOnSecretAndAddress(t *testing.T) {
	one, two := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	assert.NotEqual(t, event.HashAddress(secret, one), event.HashAddress(secret, two))
	assert.NotEqual(t, event.HashAddress(secret, one), event.HashAddress([]byte("another secret"), one))
}

func TestMiddlewarePublishesPagesThatWereShown(t *testing.T) {
	var drops []error
	cluster, publisher := start(t, event.Config{OnDrop: func(_ event.View, err error) { drops = append(drops, err) }})
	_, err := publisher.Middleware(event.Site{})
	require.ErrorContains(t, err, "Secret")
	counted, err := publisher.Middleware(event.Site{Secret: secret, Describe: func(r *http.Request, view *event.View) {
		if r.URL.Path == "/admin" {
			view.Item = ""
		}
	}})
	require.NoError(t, err)
	handler := counted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Implements(t, (*http.Flusher)(nil), w)
		if status, err := strconv.Atoi(r.FormValue("status")); err == nil {
			w.WriteHeader(status)
		}
	}))
	for _, line := range []string{
		"GET /a%20b?x=1", "GET /cached?status=304",
		"GET /gone?status=404", "GET /moved?status=301", "POST /form", "HEAD /a", "GET /admin",
		"GET /" + strings.Repeat("x", event.MaxItemBytes),
	} {
		method, target, _ := strings.Cut(line, " ")
		request := httptest.NewRequestWithContext(t.Context(), method, target, nil)
		request.Header.Set("User-Agent", "Browser \xff"+strings.Repeat("x", 5000))
		request.Header.Set("X-Forwarded-For", "198.51.100.1")
		handler.ServeHTTP(httptest.NewRecorder(), request)
	}
	require.NoError(t, publisher.Close(t.Context()))

	var items []string
	for _, record := range consume(t, cluster, 2) {
		got := fields(t, record.Value)
		items = append(items, got["item"])
		assert.Equal(t, event.HashAddress(secret, netip.MustParseAddr("192.0.2.1")), got["ip"])
		assert.NotContains(t, string(record.Value), "192.0.2.1")
		assert.Less(t, len(record.Value), 1300)
	}
	assert.ElementsMatch(t, []string{"/a%20b", "/cached"}, items)
	require.Len(t, drops, 1)
	require.ErrorContains(t, drops[0], "the item is longer")
}
