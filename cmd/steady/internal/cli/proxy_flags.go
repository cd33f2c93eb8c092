package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/sim"
)

// conditionFlags choose the caches, lag, rate limit and faults in front of an API.
type conditionFlags struct {
	options sim.Options
	cached  bool
	cache   sim.Cache
	faults  []string
}

func (f *conditionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(nonNegative(&f.options.Latency), "latency", "delay every request")
	flags.BoolVar(&f.cached, "cache", false, "serve GETs from a cache that writes do not invalidate; the other cache flags imply it")
	flags.Var(nonNegative(&f.cache.TTL), "cache-ttl", "how long a cache entry lives (default: for ever)")
	flags.Var(nonNegative(&f.cache.Reads), "cache-reads", "how many hits a cache entry serves (default: any number)")
	flags.BoolVar(&f.cache.IgnoreQuery, "cache-ignore-query", false, "key the cache by path alone, which defeats cache busting")
	flags.Var(nonNegative(&f.options.Lag.Time), "lag", "hide each change from reads for so long")
	flags.Var(nonNegative(&f.options.Lag.Reads), "lag-reads", "hide each change from so many reads")
	flags.BoolVar(&f.options.Lag.Jitter, "lag-jitter", false, "give each read its own lag, up to --lag")
	flags.Var(nonNegative(&f.options.RateLimit.Requests), "rate-limit", "answer 429 beyond so many requests a second")
	flags.Var(nonNegative(&f.options.RateLimit.Burst), "rate-burst", "make the rate limit a token bucket of this size")
	flags.StringArrayVar(&f.faults, "fault", nil, "inject a fault, as `KIND[,KEY=VALUE...]`; repeatable")
}

// resolve checks the flags, and returns what they ask for.
func (f *conditionFlags) resolve() (sim.Options, []sim.Fault, error) {
	options := f.options
	switch {
	case options.Lag.Jitter && options.Lag.Time == 0:
		return options, nil, invalidf("--lag-jitter needs --lag")
	case options.RateLimit.Burst > 0 && options.RateLimit.Requests == 0:
		return options, nil, invalidf("--rate-burst needs --rate-limit")
	}
	var faults []sim.Fault
	for _, text := range f.faults {
		fault, err := parseFault(text)
		if err != nil {
			return options, nil, invalidf("--fault %q: %w", text, err)
		}
		faults = append(faults, fault)
	}
	if f.cached || f.cache.TTL > 0 || f.cache.Reads > 0 || f.cache.IgnoreQuery {
		options.Cache = &f.cache
	}
	options.RateLimit.Per = time.Second
	options.MaxLog = 1 // Nothing here reads the log.
	return options, faults, nil
}
