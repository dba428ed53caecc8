package event

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the networks whose X-Forwarded-For header is believed. The zero value believes none.
type Proxies []netip.Prefix

// ParseProxies reads addresses and networks such as 127.0.0.1 and 10.0.0.0/8.
func ParseProxies(networks ...string) (Proxies, error) {
	var proxies Proxies
	for _, text := range networks {
		network, err := netip.ParsePrefix(text)
		if address, ok := parseAddress(text); ok {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("proxy %q is neither an address nor a network such as 10.0.0.0/8", text)
		}
		proxies = append(proxies, network)
	}
	return proxies, nil
}

// ClientAddress returns the nearest sender of the request that is not a trusted
// proxy. It reads X-Forwarded-For from the right, since a client can write
// whatever it likes on the left. A peer on a Unix socket counts as 127.0.0.1.
func (p Proxies) ClientAddress(r *http.Request) netip.Addr {
	client, ok := parseAddress(r.RemoteAddr)
	if !ok {
		client = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	for p.contains(client) {
		comma := strings.LastIndexByte(hops, ',')
		previous, ok := parseAddress(strings.TrimSpace(hops[comma+1:]))
		if !ok {
			break
		}
		client, hops = previous, hops[:max(comma, 0)]
	}
	return client
}

func (p Proxies) contains(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// parseAddress takes an address with a port or without, and gives each address one spelling.
func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone(""), address.IsValid()
}

// HashAddress returns a stand-in for the address, for [View.IP]. There are few
// enough addresses to try them all, so it hides one only while the secret is kept.
func HashAddress(secret []byte, address netip.Addr) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write(address.AsSlice())
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:15])
}
