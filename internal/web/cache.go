package web

import (
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	cacheBytes    = 32 << 20
	entryOverhead = 200 // bytes
	sweepInterval = time.Second
)

// cache joins requests for the same thing and keeps their answer, or their error, for a moment.
// Past its bound it only joins. The zero value is ready to use.
type cache struct {
	flights singleflight.Group

	mu      sync.RWMutex
	entries map[string]entry
	bytes   int
	sweptAt time.Time
}

type entry struct {
	body    []byte
	err     error
	expires time.Time
}

func (c *cache) get(key string, load func() entry) ([]byte, error) {
	found, ok := c.lookUp(key)
	if !ok {
		loaded, _, _ := c.flights.Do(key, func() (any, error) {
			if found, ok := c.lookUp(key); ok { // a flight has landed since the first look
				return found, nil
			}
			fresh := load()
			c.store(key, fresh)
			return fresh, nil
		})
		found, _ = loaded.(entry)
	}
	return found.body, found.err
}

func (c *cache) lookUp(key string) (entry, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	found, ok := c.entries[key]
	return found, ok && time.Now().Before(found.expires)
}

func (c *cache) store(key string, e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); now.Sub(c.sweptAt) > sweepInterval {
		c.sweep(now)
	}
	if size := e.size(key); c.bytes+size <= cacheBytes {
		c.entries[key] = e
		c.bytes += size
	}
}

func (c *cache) sweep(now time.Time) {
	old := c.entries
	c.entries, c.bytes, c.sweptAt = map[string]entry{}, 0, now
	for key, e := range old {
		if now.Before(e.expires) {
			c.entries[key] = e
			c.bytes += e.size(key)
		}
	}
}

func (e entry) size(key string) int { return len(key) + len(e.body) + entryOverhead }
