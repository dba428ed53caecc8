package web

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/connect"
)

// Settings say where a server listens, and whom it lets in. They carry their own flags.
type Settings struct {
	Listen           string   `default:"127.0.0.1:18080" placeholder:"HOST:PORT" help:"Where to serve the API and the dashboard (default: ${default}). Any address but loopback needs --token. Port 0 picks a free one."`
	Token            string   `placeholder:"SECRET" help:"Clients must send this as a Bearer token. Prefer the variable or a file."`
	TokenFile        string   `placeholder:"FILE" help:"Read the token from this file."`
	PublicCounts     bool     `help:"Let anyone, and any site's page, read counts and badges."`
	PublicViews      []string `placeholder:"ORIGIN" help:"Let pages of these sites, such as https://example.com, record their own views."`
	PublicViewsLimit int      `default:"300" placeholder:"N" help:"How many such views one address may record in a minute (default: ${default})."`
	TrustedProxies   []string `placeholder:"NETWORK" help:"Believe X-Forwarded-For from these addresses or networks."`
}

// SettingsError says that the flags are wrong or unsafe.
type SettingsError struct{ error }

// policy is Settings, checked and ready to use.
type policy struct {
	address      *net.TCPAddr
	token        string
	publicCounts bool
	origins      map[string]bool
	proxies      event.Proxies
}

func (s Settings) policy() (p policy, err error) {
	p = policy{publicCounts: s.PublicCounts, origins: map[string]bool{}}
	if p.token, err = readToken(s); err != nil {
		return p, err
	}
	if p.address, err = net.ResolveTCPAddr("tcp", s.Listen); err != nil {
		return p, fmt.Errorf("--listen takes HOST:PORT: %w", err)
	}
	if !p.address.IP.IsLoopback() && p.token == "" {
		return p, fmt.Errorf("--listen %s is open to other machines, so it needs --token; make one with `openssl rand -hex 16`", s.Listen)
	}
	if p.proxies, err = event.ParseProxies(s.TrustedProxies...); err != nil {
		return p, fmt.Errorf("--trusted-proxies: %w", err)
	}
	for _, site := range s.PublicViews {
		origin, err := parseOrigin(site)
		if err != nil {
			return p, err
		}
		p.origins[origin] = true
	}
	if len(p.origins) > 0 && s.PublicViewsLimit < 1 {
		return p, errors.New("--public-views-limit must be 1 or more")
	}
	return p, nil
}

// parseOrigin spells a site as browsers do in the Origin header.
func parseOrigin(site string) (string, error) {
	wrong := fmt.Errorf("--public-views takes a site's scheme and host, such as https://example.com, not %q", site)
	u, err := url.Parse(strings.ToLower(site))
	if err != nil {
		return "", wrong
	}
	origin := u.Scheme + "://" + u.Host
	usualPort, known := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	if !known || u.Host == "" || origin != strings.TrimSuffix(strings.ToLower(site), "/") || strings.Contains(site, "*") {
		return "", wrong
	}
	if !isVisibleASCII(origin) {
		return "", fmt.Errorf("--public-views: write the host of %q as browsers send it, in its xn-- form", site)
	}
	return strings.TrimSuffix(origin, usualPort), nil
}

func readToken(s Settings) (string, error) {
	token, err := connect.Secret(s.Token, "--token-file", s.TokenFile)
	if !isVisibleASCII(token) {
		return "", errors.New("the token travels in a header, so it must be ASCII with no spaces")
	}
	return token, err
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
