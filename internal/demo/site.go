package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/viewcount/viewcount/event"
)

const (
	botShare       = 0.04
	reloadShare    = 0.2
	anonymousShare = 0.4
	audience       = 50_000
)

var (
	pages    = []string{"/", "/pricing", "/docs", "/blog", "/about", "/docs/install", "/changelog", "/contact"}
	subjects = []string{"sourdough", "espresso", "ramen", "kimchi", "focaccia", "miso", "tacos", "gnocchi", "pho", "tiramisu"}
	angles   = []string{"%s-for-beginners", "a-history-of-%s", "%s-in-20-minutes", "five-%s-mistakes", "the-science-of-%s"}
	browsers = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1",
		"Mozilla/5.0 (X11; Linux x86_64; rv:142.0) Gecko/20100101 Firefox/142.0",
	}
)

const crawler = "Mozilla/5.0 (compatible; ExampleBot/1.0; +https://example.com/bot)"

// site is an imaginary cooking site and its visitors.
type site struct {
	random     *rand.Rand
	catalog    []event.View // most popular first
	popularity *rand.Zipf
	last       event.View
}

func newSite(seed uint64) *site {
	s := &site{random: rand.New(rand.NewPCG(seed, 0))}
	for i := range len(angles) * len(subjects) {
		subject := subjects[i%len(subjects)]
		if i < len(pages) {
			s.catalog = append(s.catalog, event.View{Kind: event.DefaultKind, Item: pages[i]})
		}
		s.catalog = append(s.catalog, event.View{Kind: "post", Item: fmt.Sprintf(angles[(i+i/len(subjects))%len(angles)], subject)})
		if i < len(subjects) {
			s.catalog = append(s.catalog, event.View{Kind: "video", Item: "making-" + subject})
		}
	}
	s.popularity = rand.NewZipf(s.random, 1.2, 3, uint64(len(s.catalog)-1))
	return s
}

// visit is the next request: mostly a new view, now and then a reload or a crawler.
func (s *site) visit(at time.Time) event.View {
	if s.last.Item == "" || s.random.Float64() >= reloadShare {
		s.last = s.catalog[s.popularity.Uint64()]
		visitor := s.random.IntN(audience)
		s.last.UserAgent = browsers[visitor%len(browsers)]
		switch chance := s.random.Float64(); {
		case chance < botShare:
			s.last.UserAgent = crawler
		case chance < anonymousShare:
			s.last.IP = fmt.Sprintf("2001:db8::%x", visitor)
		default:
			s.last.Viewer = fmt.Sprintf("user-%d", visitor)
		}
	}
	s.last.Time = at
	return s.last
}
