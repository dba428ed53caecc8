//go:build full

package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const markup = `<img src=x onerror="document.title='run'"> & "#?=조회수 مرحبا`

// fillPipeline writes what a worker and a rebuild would. Its flush lies ahead, so that the owner stays alive.
func fillPipeline(s *site) {
	s.counter.Exec(`INSERT INTO {schema}.checkpoints (topic, partition, next_offset, owner, flushed_at, records, views)
		VALUES ('views', 0, 0, '<b>worker</b>', now() + interval '1 hour', 1500, 1500)`)
	s.counter.Exec(`INSERT INTO {schema}.unsettled (partition, first_offset, last_offset, records, cause, reason)
		VALUES (0, 7, 9, 3, 'rejected', 'no item')`)
	s.counter.Exec(`INSERT INTO {schema}.actions (action, arguments, updated_at, done, total)
		VALUES ('rebuild', '--window 10m', now() + interval '1 hour', 25, 100)`)
}

func TestTheDashboardFromEmptyToOffline(t *testing.T) {
	s, b := newSite(t, Settings{Token: "s3cret"}), newTab(t)
	b.do(chromedp.Navigate(s.URL()))
	b.sees("#sign-in", "Enter the token")
	b.do(chromedp.KeyEvent("wrong" + kb.Enter))
	b.sees("#wrong-token", "not the token")
	b.do(chromedp.KeyEvent("s3cret" + kb.Enter))
	b.sees("#welcome", "curl "+s.URL()+"/v1/views")
	b.sees("#notices", "No worker is counting")

	fillPipeline(s)
	s.counter.Add(time.Now(), count("post", markup, 1200, 1300), count("page", "/about", 300, 300))
	s.post(`{"item":"a"}`+"\n"+`{"item":"b"}`, bearer)
	b.sees("#health", "Live")
	b.sees("#ranking li:first-child", markup)
	b.sees("#total-views", "1,500")
	b.sees("#partitions", "<b>worker</b>")
	b.sees("#rejects", "no item")
	b.sees("#actions", "Running: 25%")
	b.until(`parseFloat(document.querySelector("#rate-views").innerText) > 0 && document.querySelector("#welcome").hidden`)
	b.until(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`)

	s.counter.Exec(`UPDATE {schema}.checkpoints SET flushed_at = now() - interval '1 minute'`)
	b.sees("#partitions", "stalled")
	s.stop()
	b.sees("#notices", "The viewcount server is not answering")
}

func TestTheDashboardByKeyboard(t *testing.T) {
	s, b := newSite(t, Settings{}), newTab(t)
	s.counter.Add(time.Now(), count("post", markup, 1200, 1300), count("page", "/about", 300, 300))
	s.counter.Add(time.Now().Add(-72*time.Hour), count("page", "/archive", 5000, 5000))
	b.do(chromedp.Navigate(s.URL()))
	b.sees("#ranking li:first-child", markup)
	b.do(chromedp.KeyEvent(kb.Tab + kb.ArrowRight))
	b.sees("#ranking li:first-child", "/archive") // by week

	b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Tab + kb.Tab))
	s.counter.Add(time.Now(), count("post", markup, 9000, 9000))
	b.sees("#ranking li:first-child a:focus", markup) // the focus moved up with its row
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#item-name", markup)
	b.sees("#item-views", "10,200")
	b.sees("#range-views", "10,200")
	b.until(`document.querySelectorAll("#steps tr").length === 30 && !document.querySelector("main img")`)
	b.until(`((canvas) => canvas.getContext("2d").getImageData(0, canvas.height / 2, canvas.width, 1).data.join().includes("79,70,229,255"))
		(document.querySelector("#history-chart canvas"))`) // a bar in the colour of views

	b.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	b.sees("#ranking", "/archive")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + "ABO"))
	b.until(`[...document.querySelectorAll("#ranking .name")].map((e) => e.innerText).join() === "/about"`)
}

func TestTheDashboardOnADarkPhone(t *testing.T) {
	s, b := newSite(t, Settings{}), newTab(t)
	long := strings.Repeat("W", 2000)
	fillPipeline(s)
	s.counter.Add(time.Now(), count(long[:128], long, 1<<40, 1<<40), count("page", "/about", 1, 1))
	b.do(chromedp.EmulateViewport(360, 740))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	require.NoError(t, err)
	const fits = `document.documentElement.scrollWidth <= innerWidth`
	b.do(chromedp.Navigate(s.URL()))
	b.sees("#ranking", long)
	b.until(fits + ` && getComputedStyle(document.body).backgroundColor === "rgb(13, 15, 21)"`)
	b.do(chromedp.Click("#ranking li:first-child a"))
	b.sees("#item-views", "1,099,511,627,776")
	b.until(fits)
}

// The snippets are those of the manual, on a page of another origin.
func TestAPageWithNoBackEndRecordsAndShowsItsViews(t *testing.T) {
	manual, err := os.ReadFile("../../docs/api.md")
	require.NoError(t, err)
	var page strings.Builder
	for _, snippet := range regexp.MustCompile("(?s)```html\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		page.WriteString(snippet[1])
	}
	blog := httptest.NewUnstartedServer(nil)
	s := newSite(t, Settings{PublicCounts: true, PublicViews: []string{"http://" + blog.Listener.Addr().String()}, PublicViewsLimit: 9})
	blog.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Referrer-Policy", "no-referrer") // which makes some requests hide their origin
		_, _ = io.WriteString(w, strings.ReplaceAll(page.String(), "https://counts.example.com", s.URL()))
	})
	blog.Start()
	defer blog.Close()
	s.counter.Add(time.Now(), count("page", "/a+b", 1234, 1234))

	b := newTab(t)
	b.do(chromedp.Navigate(blog.URL + "/a+b"))
	b.sees("#views", "1,234")
	b.until(`document.querySelector("img").naturalWidth > 0`)
	assert.Eventually(t, func() bool { return s.beacons()["/a+b"] != nil }, 10*time.Second, 100*time.Millisecond)

	closed := serve(t, Settings{}, s.counter.Postgres, s.kafka)
	outcome, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`
		fetch("`+closed.URL()+`/v1/views", {method: "POST", mode: "no-cors", body: '{"item":"forged"}'}).catch(() => {})
		.then(() => fetch("`+closed.URL()+`/v1/top")).then(() => "read", () => "blocked")`, chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	assert.Equal(t, "blocked", outcome, "a server with the default settings")
	assert.NotContains(t, s.beacons(), "forged")
}
