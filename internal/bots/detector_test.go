package bots

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	desktop = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
	phone   = "Mozilla/5.0 (Linux; Android 14; %s) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36"
)

func TestPeople(t *testing.T) {
	for _, agent := range []string{
		"", "-", "Firefox", "Shop/3.1", desktop,
		fmt.Sprintf(phone, "CUBOT KingKong 9"),
		fmt.Sprintf(phone, "Cubot"),
		fmt.Sprintf(phone, "Pixel 9") + " QRScanner/2.0",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) GSA/340.3 Mobile/15E148 Safari/604.1",
		"Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0; Abbott Labs; SiteCheck Toolbar)",
		"okhttp/5.1.0",
		"Dalvik/2.1.0 (Linux; U; Android 14; SM-S921B Build/UP1A)",
		"Chatbot/12 CFNetwork/1568.100.1 Darwin/24.0.0",
		"Dart/3.5 (dart:io)",
		"FeedMe/4.2 (io.example.feedme; iOS 18.0)",
		"DailyNews/2.0 (Windows 11)",
	} {
		assert.False(t, NewDetector().IsBot([]byte(agent)), agent)
	}
}

func TestCrawlers(t *testing.T) {
	for _, agent := range []string{
		fmt.Sprintf(phone, "Pixel 9") + " (compatible; ExampleBot/2.1)",
		fmt.Sprintf(phone, "Cubot X30") + " ExampleSpider",
		strings.Replace(desktop, "Chrome", "HeadlessChrome", 1),
		desktop + " UptimeThing/1.0",
		desktop + " (example.org)",
		"Mozilla/5.0 (compatible; Gatherer/0.3)",
		"Gatherer/0.3 (+https://example.org/about)",
		"facebookexternalhit/1.1",
		"curl/8.9.1", "python-requests/2.32.3", "Go-http-client/2.0", "LinkUnfurler/1",
	} {
		assert.True(t, NewDetector().IsBot([]byte(agent)), agent)
	}
}

func TestVerdictsSurviveMoreAgentsThanAreRemembered(t *testing.T) {
	detector := NewDetector()
	for range 2 {
		for i := range 3 * cacheSets {
			agent := fmt.Appendf(nil, "%s/%d", []string{"okhttp", "crawler"}[i%2], i)
			require.Equal(t, i%2 == 1, detector.IsBot(agent))
		}
	}
}
