package web

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// audience is who may use a route.
type audience int

const (
	insiders     audience = iota // holders of the token or, if there is none, programs on this machine
	countReaders                 // insiders, and anyone with --public-counts
	producers                    // insiders, and beacons from the sites of --public-views
	visitors                     // files that hold no data: a browser must load them before it can send the token
	anyone
)

// admit decides on a request, and sets the headers that tell a browser who may see the answer.
func (p *policy) admit(to audience, header http.Header, r *http.Request) error {
	switch {
	case to == anyone:
		return nil
	case to == countReaders && p.publicCounts:
		header.Set("Access-Control-Allow-Origin", "*")
		header.Set("Cache-Control", "public, max-age=1")
		return nil
	case p.isBeacon(to, r):
		header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		header.Set("Vary", "Origin")
		return nil
	}
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	switch {
	case p.token == "":
		return admitLocal(to, r)
	case to == visitors || p.hasToken(r):
		return nil
	}
	header.Set("WWW-Authenticate", `Bearer realm="viewcount"`)
	return failf(http.StatusUnauthorized, "the token is missing or wrong: send the header `Authorization: Bearer TOKEN`")
}

func (p *policy) isBeacon(to audience, r *http.Request) bool {
	return to == producers && p.origins[r.Header.Get("Origin")] && !p.hasToken(r)
}

func (p *policy) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return p.token != "" && strings.EqualFold(scheme, "Bearer") &&
		subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(p.token)) == 1
}

// admitLocal guards a server that has no token. It listens on loopback, where strangers can still
// reach it through this machine's browser or proxy.
func admitLocal(to audience, r *http.Request) error {
	switch {
	case !isLocalName(r.Host):
		// Any site can point its own name at 127.0.0.1, and so become this server's origin.
		return failf(http.StatusForbidden, "with no --token this server answers only to localhost and loopback addresses")
	case isForwarded(r):
		return failf(http.StatusForbidden, "the request came through a proxy, so the server needs a --token")
	case to != visitors && isFromAnotherSite(r):
		return failf(http.StatusForbidden, "another site's page may not use this route; see --public-counts and --public-views")
	}
	return nil
}

func isLocalName(hostAndPort string) bool {
	host := (&url.URL{Host: strings.ToLower(hostAndPort)}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func isForwarded(r *http.Request) bool {
	return r.Header["X-Forwarded-For"] != nil || r.Header["Forwarded"] != nil || r.Header["X-Real-Ip"] != nil
}

// isFromAnotherSite covers reads too, which http.CrossOriginProtection lets through.
func isFromAnotherSite(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	return site != "" && site != "same-origin" && site != "none" || origin != "" && origin != "http://"+r.Host
}
