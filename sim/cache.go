package sim

import (
	"net/http"
	"time"
)

const maxCacheEntries = 100_000

// Cache serves GETs from a store keyed by URL, which writes do not invalidate.
// The zero value keeps the first 200 for each URL for ever. At 100,000 entries
// it is emptied.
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

// SetCache empties the cache and replaces its settings. Nil turns it off.
func (s *Server) SetCache(c *Cache) {
	defer s.lock()()
	s.opts.Cache, s.cache = c, nil
}

func (s *Server) throughCache(rt *route, c *call) (out reply, hit bool) {
	cfg := s.opts.Cache
	if cfg == nil || !matchAny(cfg.Routes, c.Method, c.URL.Path) {
		return rt.handle(c), false
	}
	key := c.URL.Path
	if !cfg.IgnoreQuery {
		key += "?" + c.URL.RawQuery
	}
	if e := s.cache[key]; e != nil && (cfg.TTL == 0 || s.now.Sub(e.at) < cfg.TTL) && (cfg.Reads == 0 || e.hits < cfg.Reads) {
		e.hits++
		return e.reply, true
	}
	delete(s.cache, key)
	if out = rt.handle(c); out.status == http.StatusOK {
		if s.cache == nil || len(s.cache) >= maxCacheEntries {
			s.cache = map[string]*cacheEntry{}
		}
		s.cache[key] = &cacheEntry{reply: out, at: s.now}
	}
	return out, false
}
