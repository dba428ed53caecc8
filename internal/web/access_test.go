package web

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const bearer = "Authorization: Bearer s3cret"

var (
	countPaths   = []string{"/v1/counts?item=a", "/v1/badge.svg?item=a"}
	privatePaths = []string{"/v1/top", "/v1/history?item=a", "/v1/search?q=a", "/v1/status"}
	readPaths    = append(privatePaths[:len(privatePaths):len(privatePaths)], countPaths...)
)

func TestWithNoTokenOnlyThisMachineGetsIn(t *testing.T) {
	s := newSite(t, Settings{})
	for header, cause := range map[string]string{
		"Host: rebound.example:80":       "only to localhost",
		"Host: localhost.example":        "only to localhost",
		"Origin: https://other.example":  "another site",
		"Origin: http://127.0.0.1:1":     "another site",
		"Origin: null":                   "another site",
		"Sec-Fetch-Site: cross-site":     "another site",
		"Sec-Fetch-Site: same-site":      "another site",
		"X-Forwarded-For: 203.0.113.7":   "through a proxy",
		"Forwarded: for=\"203.0.113.7\"": "through a proxy",
	} {
		s.refused(s.post(`{"item":"a"}`, header), http.StatusForbidden, cause)
		for _, path := range readPaths {
			got := s.get(path, header)
			s.refused(got, http.StatusForbidden, cause)
			assert.Empty(t, got.header.Get("Access-Control-Allow-Origin"))
		}
	}
	assert.Empty(t, s.published())
	for _, header := range []string{"Host: LOCALHOST:1", "Host: [::1]:1", "Origin: " + s.URL(), "Sec-Fetch-Site: same-origin"} {
		assert.Equal(t, http.StatusOK, s.get("/v1/top", header).status, header)
	}
	assert.Equal(t, http.StatusOK, s.get("/", "Sec-Fetch-Site: cross-site").status, "a link to the dashboard")
	assert.Equal(t, http.StatusOK, s.get("/healthz", "Host: pod.example").status)
}

func TestToken(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte("s3cret\r\n"), 0o600))
	s := newSite(t, Settings{TokenFile: file})
	for _, wrong := range []string{"Accept: */*", "Authorization: Bearer", "Authorization: Bearer s3cre", "Authorization: Basic s3cret"} {
		s.refused(s.post(`{"item":"a"}`, wrong), http.StatusUnauthorized, "Bearer")
		for _, path := range readPaths {
			assert.Equal(t, http.StatusOK, s.get(path, bearer, "Host: counts.example").status) // which also fills the cache
			s.refused(s.get(path, wrong), http.StatusUnauthorized, "Bearer")
		}
	}
	assert.Empty(t, s.published())
	assert.Equal(t, http.StatusAccepted, s.post(`{"item":"a"}`, bearer).status)
	assert.Equal(t, http.StatusOK, s.get("/").status)
}

func TestPublicCountsOpensCountsAndBadgesAlone(t *testing.T) {
	for token, refusal := range map[string]int{"s3cret": http.StatusUnauthorized, "": http.StatusForbidden} {
		s := newSite(t, Settings{Token: token, PublicCounts: true})
		const stranger = "Origin: https://other.example"
		for _, path := range countPaths {
			got := s.get(path, stranger)
			assert.Equal(t, http.StatusOK, got.status)
			assert.Equal(t, "*", got.header.Get("Access-Control-Allow-Origin"))
			assert.Equal(t, "public, max-age=1", got.header.Get("Cache-Control"))
		}
		assert.Equal(t, "no-store", s.get("/v1/counts", stranger).header.Get("Cache-Control"), "an error")
		for _, path := range privatePaths {
			assert.Equal(t, refusal, s.get(path, stranger).status, path)
		}
		assert.Equal(t, refusal, s.post(`{"item":"a"}`, stranger).status)
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	const local = "127.0.0.1:0"
	for _, c := range []struct {
		settings Settings
		cause    string
	}{
		{Settings{Listen: ":0"}, "needs --token"},
		{Settings{Listen: "0.0.0.0:0", PublicCounts: true}, "needs --token"},
		{Settings{Listen: "[::]:0"}, "needs --token"},
		{Settings{Listen: "8080"}, "HOST:PORT"},
		{Settings{Listen: local, Token: "two words"}, "no spaces"},
		{Settings{Listen: local, TrustedProxies: []string{"nginx"}}, "--trusted-proxies"},
		{Settings{Listen: local, PublicViews: []string{"example.com"}}, "scheme and host"},
		{Settings{Listen: local, PublicViews: []string{"https://*.example.com"}}, "scheme and host"},
		{Settings{Listen: local, PublicViews: []string{"https://example.com/blog"}}, "scheme and host"},
		{Settings{Listen: local, PublicViews: []string{"https://bücher.example"}}, "xn--"},
	} {
		_, err := c.settings.policy()
		assert.ErrorContains(t, err, c.cause)
	}
}

func TestASlowClientIsCutOff(t *testing.T) {
	t.Parallel()
	s := newSite(t, Settings{})
	client, err := net.Dial("tcp", strings.TrimPrefix(s.URL(), "http://"))
	require.NoError(t, err)
	defer func() { assert.NoError(t, client.Close()) }()
	_, err = io.WriteString(client, "GET /v1/top HTTP/1.1\r\nHost: local")
	require.NoError(t, err)
	require.NoError(t, client.SetReadDeadline(time.Now().Add(3*headerTimeout)))
	_, err = io.ReadAll(client)
	assert.NoError(t, err, "the server closes the connection first")
}
