package ingest

import (
	"net/netip"
	"path"
	"strconv"
	"strings"

	"github.com/viewcount/viewcount/event"
)

// request is a line of the common or combined log format:
//
//	address - user [time] "GET /path HTTP/1.1" status size "referrer" "agent"
type request struct {
	address, time, line, agent string
	status                     int
}

func (r *reader) readLog() error {
	var line Line
	return r.text.lines(func(number int, text []byte) error {
		line = Line{Number: number}
		if text == nil {
			line.Invalid = errTooLong
		} else if logged, ok := parseRequest(string(text)); ok {
			r.readRequest(logged, &line)
		} else {
			line.Invalid.Cause = "cut short, or not in the common or combined log format"
		}
		return r.emit(&line)
	})
}

func (r *reader) readRequest(logged request, line *Line) {
	method, rest, _ := strings.Cut(logged.line, " ")
	target := rest
	if protocol := strings.LastIndex(rest, " HTTP/"); protocol >= 0 {
		target = rest[:protocol]
	}
	item, _, _ := strings.Cut(target, "?")
	switch {
	case !event.IsView(method, logged.status) || !strings.HasPrefix(item, "/"):
		line.Passed = "not a GET of a path answered 2xx or 304"
	case !r.AllPaths && isAsset(item):
		line.Passed = "a static asset (--all-paths counts them)"
	default:
		when, err := r.times.readLogged(logged.time)
		if err != nil {
			line.Invalid = LineError{"the time is not like " + logTimeLayout, logged.time}
			return
		}
		line.View = event.View{Item: item, IP: logged.address, UserAgent: logged.agent, Time: when}
	}
}

func isAsset(item string) bool {
	switch strings.ToLower(path.Ext(item)) {
	case ".css", ".js", ".mjs", ".map", ".wasm", ".webmanifest",
		".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".webp", ".avif", ".bmp",
		".woff", ".woff2", ".ttf", ".otf", ".eot":
		return true
	}
	return false
}

// parseRequest ignores what follows the agent, where servers add fields of their own.
func parseRequest(text string) (logged request, ok bool) {
	client, text, _ := strings.Cut(text, " [")
	logged.address = clientAddress(client)
	logged.time, text, _ = strings.Cut(text, "] ")
	if logged.line, text, ok = cutQuoted(text); !ok {
		return request{}, false
	}
	status, text, hasSize := strings.Cut(text, " ")
	var err error
	if logged.status, err = strconv.Atoi(status); err != nil || !hasSize {
		return request{}, false
	}
	if _, text, _ = strings.Cut(text, " "); strings.HasPrefix(text, `"`) {
		_, text, _ = cutQuoted(text) // the referrer
		logged.agent, _, ok = cutQuoted(text)
	}
	if logged.agent == "-" {
		logged.agent = ""
	}
	return logged, ok
}

// clientAddress finds the address among the fields before the time. Apache's
// vhost_combined puts the site first, and a balancer's forwarded list has commas.
func clientAddress(fields string) string {
	first, rest, _ := strings.Cut(fields, " ")
	if second, _, _ := strings.Cut(rest, " "); second != "-" && !strings.HasSuffix(first, ",") {
		if _, err := netip.ParseAddr(second); err == nil {
			return second
		}
	}
	if first == "-" {
		return ""
	}
	return strings.TrimSuffix(first, ",")
}

// cutQuoted returns the quoted field with which text starts, as logged, and the fields after it.
func cutQuoted(text string) (field, rest string, ok bool) {
	if text, ok = strings.CutPrefix(text, `"`); !ok {
		return "", "", false
	}
	for end := 0; ; end++ {
		quote := strings.IndexByte(text[end:], '"')
		if quote < 0 {
			return "", "", false
		}
		end += quote
		if backslashes := end - len(strings.TrimRight(text[:end], `\`)); backslashes%2 == 0 {
			return text[:end], strings.TrimPrefix(text[end+1:], " "), true
		}
	}
}
