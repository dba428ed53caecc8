package bots

import (
	"strings"

	"github.com/mileusna/useragent"
)

func isBot(agent string) bool {
	return !strings.Contains(strings.ToLower(agent), "cubot") && useragent.Parse(agent).Bot
}
