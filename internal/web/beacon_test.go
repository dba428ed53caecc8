package web

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/rules"
)

const blog = "Origin: https://blog.example"

func publicViews(limit int, proxies ...string) Settings {
	return Settings{Token: "s3cret", PublicViews: []string{"HTTPS://Blog.example:443/"}, PublicViewsLimit: limit, TrustedProxies: proxies}
}

// beacons returns the published events by item.
func (s *site) beacons() map[string]map[string]string {
	events := map[string]map[string]string{}
	for _, value := range s.published() {
		var fields map[string]string
		require.NoError(s.t, json.Unmarshal([]byte(value), &fields))
		events[fields["item"]] = fields
	}
	return events
}

func TestABeaconGivesOnlyItsKindAndItem(t *testing.T) {
	s := newSite(t, publicViews(100))
	got := s.post(`{"kind":"post","item":1,"viewer":"v","ip":"203.0.113.7","user_agent":"forged","event_id":"e","time":"2020-01-01"}`,
		blog, "User-Agent: Mozilla/5.0")
	assert.Equal(t, http.StatusAccepted, got.status)
	assert.Equal(t, "https://blog.example", got.header.Get("Access-Control-Allow-Origin"))
	s.post(`{"item":2}`, blog, "X-Forwarded-For: 203.0.113.8")
	serve(t, publicViews(100), s.counter.Postgres, s.kafka).post(`{"item":3}`, blog)

	events := s.beacons()
	first := events["1"]
	assert.Equal(t, map[string]string{"kind": "post", "item": "1", "user_agent": "Mozilla/5.0", "ip": first["ip"], "time": first["time"]}, first)
	stamped, err := time.Parse(time.RFC3339, first["time"])
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), stamped, time.Minute)
	assert.Regexp(t, `^[\w-]{20}$`, first["ip"], "a hash")
	assert.Equal(t, first["ip"], events["2"]["ip"], "an untrusted header changes nothing")
	assert.Equal(t, first["ip"], events["3"]["ip"], "every server hashes alike")
}

func TestBeaconRefusals(t *testing.T) {
	s := newSite(t, publicViews(100))
	s.refused(s.post(`{"item":1}`, "Origin: https://blog.example.other.example"), http.StatusUnauthorized, "token")
	s.refused(s.post(`{"item":1}`, "Origin: http://blog.example"), http.StatusUnauthorized, "token")
	s.refused(s.get("/v1/counts?item=1", blog), http.StatusUnauthorized, "token")
	s.refused(s.post(`[{"item":1}]`, blog), http.StatusBadRequest, "not a JSON object")
	s.refused(s.post(`{"item":1}{"item":2}`, blog), http.StatusBadRequest, "text follows")
	s.refused(s.post(`{"item":1}`+strings.Repeat(" ", maxBeaconBytes), blog), http.StatusRequestEntityTooLarge, "16 KiB")
	assert.Equal(t, http.StatusNoContent, s.call(http.MethodOptions, "/v1/views", "", blog).status)
	assert.Empty(t, s.published())

	under := rules.Default()
	under.Only = rules.Only{{Field: "type", Value: "page"}}
	picky := newSiteUnder(t, publicViews(100), under)
	picky.refused(picky.post(`{"item":1}`, blog), http.StatusBadRequest, "--only")
}

func TestBeaconsAreLimitedByAddress(t *testing.T) {
	s := newSite(t, publicViews(2, "127.0.0.1"))
	from := func(forwardedFor, item string) int {
		return s.post(`{"item":"`+item+`"}`, blog, "X-Forwarded-For: "+forwardedFor).status
	}
	assert.Equal(t, []int{202, 202, 429}, []int{from("203.0.113.7", "a"), from("203.0.113.7", "b"), from("192.0.2.1, 203.0.113.7", "c")})
	assert.Equal(t, []int{202, 202, 429}, []int{from("2001:db8::1", "d"), from("2001:db8::2", "e"), from("2001:db8::3", "f")}, "one /64")
	events := s.beacons()
	assert.Len(t, events, 4)
	assert.NotEqual(t, events["a"]["ip"], events["d"]["ip"])
	assert.Equal(t, http.StatusAccepted, s.post(`{"item":"g"}`, blog, bearer, "X-Forwarded-For: 203.0.113.7").status, "no beacon")
}
