package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/viewcount/viewcount/internal/rules"
)

func TestEveryFormOfBodyIsPublishedAsItIs(t *testing.T) {
	s := newSite(t, Settings{})
	const a, b, pretty = `{"item":9007199254740993,"userId":"u","more":[1]}`, `{"path":"/조회수"}`, "{\n  \"item\": \"c\"\n}"
	for body, want := range map[string]string{
		pretty + "\n":                        `{"accepted":1}`,
		" [" + a + ", " + b + "]\n":          `{"accepted":2}`,
		"\uFEFF" + a + "\r\n\r\n" + b + "\n": `{"accepted":2}`,
		"[]":                                 `{"accepted":0}`,
	} {
		got := s.post(body)
		assert.Equal(t, http.StatusAccepted, got.status)
		assert.JSONEq(t, want, got.body)
	}
	assert.ElementsMatch(t, []string{pretty, a, b, a, b}, s.published())
}

func TestOneInvalidEventPublishesNone(t *testing.T) {
	s := newSite(t, Settings{})
	const good = `{"item":"a"}`
	for _, c := range [][2]string{
		{"", "the body is empty"},
		{good + "\n" + `{"viewer":"u"}`, "event 2: no item"},
		{"[" + good + "," + good + `,{"item":"a","time":"noon"}]`, "event 3: time cannot be read"},
		{"[" + good + `,{"item":"\ud800"}]`, "event 2: item holds invalid UTF-8"},
		{good + "\n{\"item\":\"\xff\"}", "event 2: item holds invalid UTF-8"},
		{"[" + good + ",null]", "event 2: record is not a JSON object"},
		{good + "\n" + `{"item":"cut`, "event 2: not JSON"},
		{good + "]", "event 2: not JSON"},
		{"item=a", "event 1: not JSON"},
		{"[" + good + ",]", "event 2: not JSON"},
		{"[" + good, "not closed"},
		{"[" + good + "]" + good, "something follows"},
		{strings.Repeat("[", 1<<20), "event 1: not JSON"},
		{`{"item":"a","pad":"` + strings.Repeat("x", 1<<20) + `"}`, "event 1: longer than"},
	} {
		s.refused(s.post(c[0]), http.StatusBadRequest, c[1])
	}
	s.refused(s.post(strings.Repeat(good, maxEvents+1)), http.StatusRequestEntityTooLarge, "over 100000 events")
	s.refused(s.post(good+strings.Repeat(" ", maxBodyBytes)), http.StatusRequestEntityTooLarge, "over 8.0 MiB")
	s.refused(s.post(good, "Content-Encoding: gzip"), http.StatusUnsupportedMediaType, "uncompressed")
	assert.Empty(t, s.published())
}

func TestEventsAreJudgedByTheStoredRules(t *testing.T) {
	under := rules.Default()
	under.Fields.Item = []string{"properties.url", "item"}
	under.Only = rules.Only{{Field: "type", Value: "page"}}
	s := newSiteUnder(t, Settings{}, under)
	assert.JSONEq(t, `{"accepted":3,"bots":1,"passed":1}`, s.post(`
		{"type":"page","properties":{"url":"/a"}}
		{"type":"page","item":"/a","user_agent":"Googlebot/2.1"}
		{"type":"track"}`).body)

	const renamed = `{"type":"page","article":"1"}`
	s.refused(s.post(renamed), http.StatusBadRequest, "no item")
	under.Fields.Item = append(under.Fields.Item, "article")
	s.counter.Exec(`UPDATE {schema}.counter SET rules = $1`, under)
	assert.Eventually(t, func() bool { return s.post(renamed).status == http.StatusAccepted }, 10*followInterval, followInterval/10)
}
