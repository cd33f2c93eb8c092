package sim

import (
	"net/http"
	"time"
)

// A store of replies is emptied when it reaches either limit.
const (
	maxCacheEntries = 100_000
	maxStoredBytes  = 256 << 20
)

// Cache serves GETs from a store keyed by URL, which writes do not invalidate.
// The zero value keeps the first 200 for each URL for ever. At 100,000 entries
// or 256 MiB it is emptied.
type Cache struct {
	TTL   time.Duration // an entry's life; 0 for no limit
	Reads int           // how many hits an entry serves; 0 for no limit
	// IgnoreQuery keys by path alone, which defeats cache busting.
	IgnoreQuery bool
	// Routes limits the cache to these, in the form of [Fault.Route]. Default: all.
	Routes []string
}

type cacheEntry struct {
	reply reply
	at    time.Time
	hits  int
}

func (e *cacheEntry) expired(cfg *Cache, now time.Time) bool {
	tooOld := cfg.TTL != 0 && now.Sub(e.at) >= cfg.TTL
	usedUp := cfg.Reads != 0 && e.hits >= cfg.Reads
	return tooOld || usedUp
}

// SetCache empties the cache and replaces its settings. Nil turns it off.
func (s *layer) SetCache(c *Cache) {
	defer s.lock()()
	s.opts.Cache, s.cache = c, nil
}

func (s *layer) throughCache(rt *route, c *call) (out reply, hit bool) {
	cfg := s.opts.Cache
	if cfg == nil || !matchAny(cfg.Routes, c.Method, c.URL.Path) {
		return rt.handle(c), false
	}
	key := c.variant + c.URL.EscapedPath()
	if !cfg.IgnoreQuery {
		key += "?" + c.URL.RawQuery
	}
	if e := s.cache[key]; e != nil && !e.expired(cfg, s.now) {
		e.hits++
		return e.reply, true
	}
	delete(s.cache, key)
	asked := s.now
	out = rt.handle(c)
	if out.status != http.StatusOK || out.cut {
		return out, false
	}
	if s.cache == nil || len(s.cache) >= maxCacheEntries || s.cachedBytes >= maxStoredBytes {
		s.cache, s.cachedBytes = map[string]*cacheEntry{}, 0
	}
	s.cache[key] = &cacheEntry{reply: out, at: asked}
	raw, _ := out.body.([]byte)
	s.cachedBytes += len(raw)
	return out, false
}
