package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/viewcount/viewcount/internal/query"
)

const (
	maxItems     = 1000 // in a request for counts, and in a ranking or a search
	defaultLimit = 10
	maxPeriod    = 366 * 24 * time.Hour

	answerLifetime = 500 * time.Millisecond
	quickTimeout   = 5 * time.Second
	scanTimeout    = 25 * time.Second
)

// asker answers a read. Its context belongs to no request, since many may be waiting for the answer.
type asker func(context.Context, url.Values) ([]byte, error)

// read makes the route of a read, whose requests are joined and cached.
func (s *Server) read(to audience, contentType string, ask asker, params ...string) route {
	handle := func(w http.ResponseWriter, r *http.Request) error {
		values, key, err := pickParams(r.URL, params)
		if err != nil {
			return err
		}
		body, err := s.answers.get(key, func() entry {
			expires := time.Now().Add(answerLifetime)
			ctx, cancel := context.WithTimeout(context.Background(), quickTimeout)
			defer cancel()
			body, err := ask(ctx, values)
			return entry{body, err, expires}
		})
		if err == nil {
			write(w, http.StatusOK, contentType, body)
		}
		return err
	}
	return route{method: http.MethodGet, audience: to, handle: handle, params: params}
}

// pickParams drops unknown parameters, such as cache busters, and names what the rest ask for.
func pickParams(u *url.URL, params []string) (picked url.Values, key string, err error) {
	given, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, "", query.Invalidf("the query string cannot be read (%w): percent-encode each value, and ask for at most %d items", err, maxItems)
	}
	picked = url.Values{}
	for _, name := range params {
		if len(given[name]) > 1 && name != "item" {
			return nil, "", query.Invalidf("%s is given more than once", name)
		}
		picked[name] = given[name]
	}
	return picked, u.Path + "?" + picked.Encode(), nil
}

func items(values url.Values, most int) ([]string, error) {
	switch given := values["item"]; {
	case len(given) == 0:
		return nil, query.Invalidf("item is required")
	case len(given) > most:
		return nil, query.Invalidf("%d items are asked for, and this route takes at most %d", len(given), most)
	default:
		return given, nil
	}
}

func limit(values url.Values) (int, error) {
	if values.Get("limit") == "" {
		return defaultLimit, nil
	}
	n, err := strconv.Atoi(values.Get("limit"))
	if err != nil || n < 1 || n > maxItems {
		return 0, query.Invalidf("limit must be a whole number from 1 to %d", maxItems)
	}
	return n, nil
}

type countList struct {
	Counts []query.Count `json:"counts"`
}

func (s *Server) counts(ctx context.Context, values url.Values) ([]byte, error) {
	asked, err := items(values, maxItems)
	if err != nil {
		return nil, err
	}
	counts, err := s.reader.Counts(ctx, values.Get("kind"), asked)
	return encode(countList{counts}, err)
}

func (s *Server) history(ctx context.Context, values url.Values) ([]byte, error) {
	asked, err := items(values, 1)
	if err != nil {
		return nil, err
	}
	return encode(s.reader.History(ctx, query.HistoryQuery{
		Kind: values.Get("kind"), Item: asked[0], By: values.Get("by"), From: values.Get("from"), To: values.Get("to"),
	}))
}

func (s *Server) search(_ context.Context, values url.Values) ([]byte, error) {
	most, err := limit(values)
	if err != nil {
		return nil, err
	}
	if values.Get("q") == "" {
		return nil, query.Invalidf("q is required: the text to look for")
	}
	return s.scan(func(ctx context.Context) ([]byte, error) {
		counts, err := s.reader.Search(ctx, values.Get("kind"), values.Get("q"), most)
		return encode(countList{counts}, err)
	})
}

func (s *Server) top(ctx context.Context, values url.Values) (_ []byte, err error) {
	q := query.TopQuery{Kind: values.Get("kind")}
	if q.Limit, err = limit(values); err != nil {
		return nil, err
	}
	if q.Since, err = query.ParsePeriod(values.Get("since")); err != nil {
		return nil, err
	}
	if q.Since > maxPeriod {
		return nil, query.Invalidf("since is at most 366d, or all")
	}
	counter, err := s.reader.Counter(ctx)
	if err != nil {
		return nil, err
	}
	if ranking, ok := s.rankings.Top(counter, q); ok {
		return encode(ranking, nil)
	}
	return s.topOnDemand(counter.Edition(), q)
}

// topOnDemand makes a ranking that is not kept, and holds it as long as a kept one of that cost would stand.
func (s *Server) topOnDemand(edition query.Edition, q query.TopQuery) ([]byte, error) {
	return s.answers.get(fmt.Sprintf("%v %#v", edition, q), func() entry {
		began := time.Now()
		body, err := s.scan(func(ctx context.Context) ([]byte, error) { return encode(s.reader.Top(ctx, q)) })
		if err != nil {
			return entry{err: err}
		}
		work := time.Since(began)
		return entry{body: body, expires: began.Add(min(work+query.Rest(work), query.MaxRankingAge))}
	})
}

// scan runs a query that may read a whole table, when no other is running.
func (s *Server) scan(run func(context.Context) ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.lifetime, scanTimeout)
	defer cancel()
	if err := s.scans.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.scans.Release(1)
	return run(ctx)
}
