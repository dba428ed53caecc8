package web

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReads(t *testing.T) {
	s := newSite(t, Settings{})
	s.counter.Add(time.Now(), count("post", "1", 3, 5), count("page", "/a b&c", 1234567, 1234567))
	s.counter.Add(time.Date(2026, 6, 2, 10, 0, 0, 0, time.UTC), count("post", "2", 4, 4))
	const one, two = `{"kind":"post","item":"1","views":3,"hits":5}`, `{"kind":"post","item":"2","views":4,"hits":4}`

	assert.JSONEq(t, `{"counts":[`+two+`,{"kind":"post","item":"9","views":0,"hits":0},`+one+`]}`,
		s.get("/v1/counts?kind=post&item=2&item=9&item=1").body)
	assert.Contains(t, s.get("/v1/history?kind=post&item=2&from=2026-06-01&to=2026-06-03").body,
		`"history":[{"start":"2026-06-01T00:00:00Z","views":0,"hits":0},{"start":"2026-06-02T00:00:00Z","views":4,"hits":4}]`)
	assert.JSONEq(t, `{"counts":[`+two+`]}`, s.get("/v1/search?q=2").body)
	s.await("/v1/top?kind=post", `"counts":[`+two+`,`+one+`]`)
	s.await("/v1/top?kind=post&since=24h", `"counts":[`+one+`]`)
	s.await("/v1/top?kind=post&since=3h&limit=1000", `"counts":[`+one+`]`)
	s.await("/v1/top?kind=video", `"counts":[]`)
	s.await("/v1/status", `"kinds":["page","post"]`)

	for item, want := range map[string]string{"%2Fa+b%26c": "views: 1,234,567", "%3Cscript%3E": "views: 0"} {
		var badge struct {
			Title string `xml:"title"`
		}
		require.NoError(t, xml.Unmarshal([]byte(s.get("/v1/badge.svg?item="+item).body), &badge))
		assert.Equal(t, want, badge.Title)
	}
}

func TestBadReadsNameTheirCause(t *testing.T) {
	s := newSite(t, Settings{})
	assert.Equal(t, http.StatusOK, s.get("/v1/counts?"+strings.Repeat("item=a&", maxItems)).status)
	for _, c := range [][2]string{
		{"/v1/counts?" + strings.Repeat("item=a&", maxItems+1), "at most 1000"},
		{"/v1/counts?" + strings.Repeat("item=a&", 20*maxItems), "at most 1000"},
		{"/v1/counts?items=1", "item is required"},
		{"/v1/counts?item=100%", "percent-encode"},
		{"/v1/counts?item=a;b", "percent-encode"},
		{"/v1/counts?item=%00", "NUL"},
		{"/v1/counts?item=1&kind=a&kind=b", "kind is given more than once"},
		{"/v1/badge.svg?item=1&item=2", "at most 1"},
		{"/v1/top?kind=%ff", "UTF-8"},
		{"/v1/top?since=yesterday", "such as 1h"},
		{"/v1/top?since=400d", "366d"},
		{"/v1/top?limit=0", "from 1 to 1000"},
		{"/v1/history?item=1&by=hour&from=2001-01-01", "over 10000 hours"},
		{"/v1/search", "q is required"},
	} {
		s.refused(s.get(c[0]), http.StatusBadRequest, c[1])
	}
}

func TestTopAgreesWithCountsRightAfterAnErase(t *testing.T) {
	s := newSite(t, Settings{})
	s.counter.Add(time.Now(), count("page", "spam", 99, 99), count("page", "real", 1, 1))
	for _, since := range []string{"all", "24h", "5h"} {
		s.await("/v1/top?limit=1&since="+since, "spam")
	}
	s.counter.Erase("spam")
	for _, since := range []string{"all", "24h", "5h"} {
		assert.NotContains(t, s.get("/v1/top?limit=2&since="+since).body, "spam") // a request that no cache holds
	}
}

func TestASpikeOfReadersIsAFewQueries(t *testing.T) {
	s := newSite(t, Settings{})
	s.counter.Add(time.Now(), count("page", "hot", 7, 7))
	before, began := s.pool.Stat().AcquireCount(), time.Now()
	var readers sync.WaitGroup
	for reader := range 50 {
		readers.Go(func() {
			for i := range 20 {
				assert.Contains(t, s.get(fmt.Sprintf("/v1/counts?item=hot&buster=%d.%d", reader, i)).body, `"views":7`)
			}
		})
	}
	readers.Wait()
	const eachSecond = 4 // two for the item, one for the rankings, one for the rules
	assert.LessOrEqual(t, s.pool.Stat().AcquireCount()-before, eachSecond*int64(time.Since(began).Seconds()+2))

	s.counter.Add(time.Now(), count("page", "hot", 1, 1))
	time.Sleep(answerLifetime)
	assert.Contains(t, s.get("/v1/counts?item=hot").body, `"views":8`)
}

func TestTheCacheIsBounded(t *testing.T) {
	var c cache
	big := entry{body: make([]byte, 1<<20), expires: time.Now().Add(time.Hour)}
	for i := range 100 {
		body, err := c.get(fmt.Sprint(i), func() entry { return big })
		require.NoError(t, err)
		require.Len(t, body, 1<<20)
	}
	assert.Len(t, c.entries, cacheBytes>>20-1)
	c.sweep(big.expires)
	assert.Empty(t, c.entries)
}
