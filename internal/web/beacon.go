package web

import (
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/go-chi/httprate"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

const maxBeaconBytes = 16 << 10

// postBeacon records one view for a page of a --public-views site. A stranger wrote the body, so it
// gives only the kind and the item; who and when come from the request.
func (s *Server) postBeacon(w http.ResponseWriter, r *http.Request) error {
	if s.beacons.OnLimit(w, r, httprate.CanonicalizeIP(s.visitorAddress(r).String())) {
		return failf(http.StatusTooManyRequests, "this address has recorded too many views in the last minute")
	}
	body, err := readBody(w, r, maxBeaconBytes)
	if err != nil {
		return err
	}
	to := s.intake.target.Load()
	if to.secret == nil {
		return failure{status: http.StatusServiceUnavailable, Message: "there is no counter yet: start a worker", Missing: "counter"}
	}
	view := event.Site{Secret: to.secret, Proxies: s.policy.proxies}.View(r)
	view.Time = time.Now().Truncate(time.Millisecond)
	if view.Kind, view.Item, err = to.name(body); err != nil {
		return err
	}
	record, err := view.Record()
	if err != nil {
		return invalidEvent(0, err.Error())
	}
	records := []event.Record{record}
	taken, err := to.judge(records)
	if err != nil {
		return err
	}
	if taken.Passed > 0 {
		return invalidEvent(0, "a beacon carries only a kind and an item, so the counter's --only rule would pass over it")
	}
	return accept(w, r, to, records, taken)
}

func (s *Server) visitorAddress(r *http.Request) netip.Addr {
	if isForwarded(r) && len(s.policy.proxies) == 0 {
		s.warnOfProxy.Do(func() {
			slog.Warn("a view came through a proxy, whose visitors all share its address; if it is yours, name it in --trusted-proxies")
		})
	}
	return s.policy.proxies.ClientAddress(r)
}

func (t *target) name(beacon []byte) (kind, item string, err error) {
	decoder := t.decoders.borrow()
	defer t.decoders.giveBack(decoder)
	var read decode.Values
	if reason := decoder.Read(beacon, &read); reason != "" {
		return "", "", invalidEvent(0, reason)
	}
	return string(read.Text[rules.Kind]), string(read.Text[rules.Item]), nil
}
