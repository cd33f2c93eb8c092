package sdks

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/bench/sdks/hetzner"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
	"github.com/steady-sdk/steady/steadytest"
)

const runs = 200

// createUnderFaults makes 200 objects while 10% of the replies are lost or become a 5xx.
func createUnderFaults(t *testing.T, connect func(http.RoundTripper) calls) (failed, made, known int) {
	api := newFake()
	proxy := sim.Wrap(api, sim.Options{Seed: 1, ErrorBody: errorBody})
	proxy.Inject(sim.Fault{Kind: sim.Random, Rate: 0.1, Kinds: []sim.FaultKind{sim.DropAfter, sim.ErrorAfter, sim.HTMLAfter}})
	c := connect(proxy.Client().Transport)
	ids := map[int]bool{}
	for i := range runs {
		id, err := c.create(t.Context(), fmt.Sprint("web-", i))
		if err != nil {
			failed++
			continue
		}
		ids[id] = true
	}
	return failed, api.count(), len(ids)
}

// renameBehindCache renames one object 200 times, a second apart, behind a cache that keeps replies for 5 seconds.
func renameBehindCache(t *testing.T, connect func(http.RoundTripper) calls) (stale int) {
	proxy := sim.Wrap(newFake(), sim.Options{Cache: &sim.Cache{TTL: 5 * time.Second}})
	c := connect(proxy.Client().Transport)
	id, err := c.create(t.Context(), "web")
	require.NoError(t, err)
	for i := range runs {
		want := fmt.Sprint("web-", i)
		got, err := c.rename(t.Context(), id, want)
		require.NoError(t, err)
		if got != want {
			stale++
		}
		time.Sleep(time.Second)
	}
	return stale
}

func TestTable(t *testing.T) {
	table := "\n| Client | Failed creates | Objects made | Of those, unknown to the caller | Stale reads after an update |\n|---|---|---|---|---|\n"
	for _, c := range contenders {
		synctest.Test(t, func(t *testing.T) {
			failed, made, known := createUnderFaults(t, c.connect)
			stale := renameBehindCache(t, c.connect)
			table += fmt.Sprintf("| %s | %d | %d | %d | %d |\n", c.name, failed, made, made-known, stale)
			if c.onSteady {
				assert.Equal(t, []int{0, runs, runs, 0}, []int{failed, made, known, stale}, c.name)
				return
			}
			assert.Greater(t, made, known, "%s: the faults must bite", c.name)
			assert.Positive(t, stale, "%s: the cache must bite", c.name)
		})
	}
	t.Log(table)
}

func TestEveryFaultOnEveryRequest(t *testing.T) {
	for _, c := range contenders {
		if !c.onSteady {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
				api := newFake()
				t.Cleanup(func() { assert.LessOrEqual(t, api.count(), 1, "the create was doubled") })
				client := c.connect(wrap(api).Transport)
				id, err := client.create(t.Context(), "web")
				if err != nil {
					return
				}
				_, err = client.rename(t.Context(), id, "shop")
				if err == nil {
					assert.Equal(t, "shop", api.objects[0].Name)
				}
			})
		})
	}
}

func TestErrorsKeepTheSDKsTypeAndGainOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proxy := sim.Wrap(newFake(), sim.Options{ErrorBody: errorBody})
		c := hetzner.NewClient(hetznerURL, "token", proxy.Client().Transport)
		_, err := hetzner.Rename(t.Context(), c, 7, "shop")
		require.ErrorIs(t, err, resilient.ErrNotFound)

		made, err := hetzner.Create(t.Context(), c, "web")
		require.NoError(t, err)
		proxy.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "GET", Status: http.StatusUnauthorized})
		start := time.Now()
		_, err = hetzner.Rename(t.Context(), c, made.ID, "shop")
		assert.True(t, hcloud.IsError(err, hcloud.ErrorCodeUnauthorized), err)
		assert.Zero(t, time.Since(start), "a 401 is not polled")
	})
}

// TestGlueIsShort counts the lines below the imports, without comments and blank lines.
func TestGlueIsShort(t *testing.T) {
	for _, file := range []string{"hetzner/firewalls.go", "digitalocean/droplets.go"} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		_, code, _ := strings.Cut(string(source), "\n)\n")
		lines := 0
		for line := range strings.Lines(code) {
			if line != "\n" && !strings.HasPrefix(line, "//") {
				lines++
			}
		}
		t.Logf("%s: %d lines", file, lines)
		assert.Less(t, lines, 40, file)
	}
}
