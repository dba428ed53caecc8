package bots

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mileusna/useragent"
)

// Each list is looked for anywhere in the agent, in lower case. They describe
// sorts of program rather than single crawlers, so that they hold for new ones.
var (
	// The network libraries of mobile apps. An app may be called anything, "Scanner" and "Chatbot" too.
	appLibraries = []string{"okhttp", "dalvik", "cfnetwork", "alamofire", "dart:io", "apache-httpclient/unavailable"}
	// A phone maker, and browsers that give their maker's address.
	lookalikes = strings.NewReplacer("cubot", "", "http://www.avantbrowser.com", "", "http://bsalsa.com", "")

	// What a crawler calls itself, even when it poses as a phone.
	crawlerSigns = []string{
		"bot/", "bot;", "bot)", "crawl", "spider", "http://", "https://", "headless", "phantomjs", "lighthouse", "compatible; google",
	}

	// On these, the words below may be part of an app's name or a phone's model.
	personalDevices = []string{"android", "iphone", "ipad", "ios ", "ios/", "ios;", "ios)", "electron"}
	// What a program does for a living.
	jobs = []string{
		"bot", "scrap", "fetch", "index", "archiver", "preview", "screenshot", "monitor", "uptime", "synthetic", "probe",
		"check", "scan", "valid", "verif", "audit", "feed", "rss", "hook", "proxy", "inspect", "capture",
	}
	// What scripts and servers make requests with.
	scriptTools = []string{"curl/", "wget", "python", "libwww", "java/", "node-", "axios", "http"}
	// Words that give away a program only if it names no browser or desktop.
	services = []string{
		"search", "site", "seo", "link", "news", "api", "service", "server", "client", "export", "cache", "ruby", "php",
		"google", "whatsapp/", "cloudf", "w3c",
	}

	browsersAndDesktops = []string{"mozilla/", "opera", "browser", "midp", "windows", "mac os", "macos"}

	// A bare domain, by which to reach the operator.
	contact = regexp.MustCompile(`[a-z0-9]\.(?:com|org|net|io|ai)(?:$|[ /;)])`)
)

func isBot(agent string) bool {
	lower := strings.ToLower(agent)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
	}
	if has(appLibraries...) {
		return false
	}
	if cleaned := lookalikes.Replace(lower); cleaned != lower {
		lower = cleaned
		return has(crawlerSigns...)
	}
	switch {
	case has(crawlerSigns...):
		return true
	case has("msie") && has("trident/", ".net clr"): // its agent lists the owner's toolbars and employer
		return false
	case has(personalDevices...):
		return has("mozilla/") && useragent.Parse(agent).Bot
	}
	return has(jobs...) || has(scriptTools...) || !has(browsersAndDesktops...) && has(services...) ||
		has("/5.0 (compatible;", "gecko; compatible;") && !has("msie", "gecko/", "konqueror", "windows", "linux") ||
		useragent.Parse(agent).Bot || contact.MatchString(lower)
}
