package f5xc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func lastWrite(s *sim.Server) string {
	writes := s.Writes()
	return writes[len(writes)-1].Body
}

func truePort(s *sim.Server) any {
	spec, _ := s.F5XC.Object(sim.F5XCOriginPools, "shop", "web")["spec"].(map[string]any)
	return spec["port"]
}

// https://github.com/volterraedge/terraform-provider-volterra/issues/267
func TestReportChoosingAMemberDropsItsSiblings(t *testing.T) {
	tls := func(fields string) string { return `{"port":443,"origin_servers":[{}],"use_tls":{` + fields + `}}` }
	lb := func(fields string) string { return `{"domains":["a.example"]` + fields + `}` }
	where := func(port string) string {
		return lb(`,"advertise_custom":{"advertise_where":[{"site":{"site":{"name":"s"}}` + port + `}]}`)
	}
	policy := lb(`,"sensitive_data_policy":{"sensitive_data_policy_ref":{"name":"p"}}`)
	for _, c := range []struct {
		old, before, after string
		isBalancer         bool
	}{
		{"use_host_header_as_sni", tls(""), tls(`"sni":"a.example"`), false},
		{"volterra_trusted_ca", tls(""), tls(`"use_server_verification":{"trusted_ca":{"name":"corp-root"}}`), false},
		{"low_security", tls(`"tls_config":{"low_security":{}}`), tls(`"tls_config":{"default_security":{}}`), false},
		{"default_sensitive_data_policy", lb(""), policy, true},
		{"sensitive_data_policy", policy, lb(`,"default_sensitive_data_policy":{}`), true},
		{"use_default_port", where(""), where(`,"port":8080`), true},
	} {
		simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, client *f5xc.Client) {
			service := client.OriginPools
			if c.isBalancer {
				service = client.LoadBalancers
			}
			require.Contains(t, fmt.Sprint(apply(t, service, object(t, c.before)).Spec), c.old)
			apply(t, service, object(t, c.after))
			assert.NotContains(t, lastWrite(s), `"`+c.old+`"`)
		})
	}
}

func TestTwoMembersOfAChoiceAreRefusedBeforeAnyRequest(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		_, err := c.OriginPools.Apply(t.Context(), object(t, `{"origin_servers":[{"public_ip":{},"public_name":{}}]}`))
		require.ErrorIs(t, err, resilient.ErrInvalid)
		require.ErrorContains(t, err, "spec.origin_servers.0.public_ip: only one of public_ip and public_name")
		assert.Empty(t, s.Requests())

		apply(t, c.OriginPools, object(t, `{"origin_servers":[{}],"no_tls":null,"use_tls":{"sni":"","disable_sni":{}}}`))
	})
}

// https://github.com/robinmordasiewicz/terraform-provider-f5xc/pull/449
func TestReportPlatformLabelIsNoChange(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		want := balancer(t, "")
		require.Contains(t, apply(t, c.LoadBalancers, want).Metadata.Labels, "ves.io/app_type")
		apply(t, c.LoadBalancers, want)
		require.Len(t, s.Writes(), 1)

		want.Metadata.Labels = map[string]string{"ves.io/app_type": "ours", "team": "web"}
		assert.Equal(t, want.Metadata.Labels, apply(t, c.LoadBalancers, want).Metadata.Labels)
		want.Metadata.Labels = nil
		assert.Equal(t, map[string]string{"ves.io/app_type": "ours"}, apply(t, c.LoadBalancers, want).Metadata.Labels)
	})
}

// https://github.com/volterraedge/terraform-provider-volterra/issues/94
func TestReportRateLimitAddedInTheConsoleIsDrift(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		apply(t, c.LoadBalancers, balancer(t, ""))
		s.F5XC.Edit(sim.F5XCLoadBalancers, "shop", "web", func(spec map[string]any) {
			delete(spec, "disable_rate_limit")
			spec["rate_limit"] = map[string]any{"rate_limiter": map[string]any{"total_number": 10}}
		})
		assert.NotContains(t, apply(t, c.LoadBalancers, balancer(t, "")).Spec, "rate_limit")
	})
}

func TestThereAndBackEndsOnTheLastWrite(t *testing.T) {
	for seed := range uint64(50) {
		opts := sim.Options{Seed: seed, Latency: 30 * time.Millisecond, Lag: sim.Lag{Time: 2 * time.Second, Jitter: true}}
		simulate(t, opts, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
			for _, port := range []int{80, 81, 80} {
				apply(t, c.OriginPools, pool(t, port))
			}
			require.Equal(t, json.Number("80"), truePort(s), "seed %d", seed)
		})
	}
}

func TestLateWriteCannotUndoTheNextOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := sim.New(sim.Options{})
		c, err := f5xc.NewClient(s.F5XC.URL(), s.Client(), f5xc.WithAPIToken(s.Token()+"\n"),
			f5xc.WithPolling(resilient.PollPolicy{MaxWriteDelay: time.Minute}))
		require.NoError(t, err)
		defer c.Close()
		apply(t, c.OriginPools, pool(t, 80))
		s.Inject(sim.Fault{Kind: sim.LateWrite, Delay: 30 * time.Second, Times: 1})
		for _, port := range []int{81, 82} {
			_, err := c.OriginPools.Replace(t.Context(), pool(t, port))
			require.NoError(t, err)
		}
		time.Sleep(time.Hour)
		assert.Equal(t, json.Number("82"), truePort(s))
	})
}

func TestGatewaysNotFoundIsAFailure(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		apply(t, c.OriginPools, pool(t, 80))
		wrongBase, err := f5xc.NewClient(s.URL(), s.Client(), f5xc.WithAPIToken(s.Token()))
		require.NoError(t, err)
		require.Error(t, wrongBase.OriginPools.Delete(t.Context(), "shop", "web"))
		_, err = wrongBase.OriginPools.Get(t.Context(), "shop", "web")
		require.Error(t, err)
		require.NotErrorIs(t, err, resilient.ErrNotFound)
	})
}

func TestCreateReturnsAnObjectThatItCannotConfirm(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		s.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "GET", Status: http.StatusForbidden})
		got, err := c.OriginPools.Create(t.Context(), pool(t, 80))
		require.Error(t, err)
		require.NotEmpty(t, got.SystemMetadata.UID)

		got, err = c.OriginPools.Create(t.Context(), pool(t, 81))
		require.ErrorIs(t, err, f5xc.ErrExists)
		assert.Nil(t, got)
	})
}

func TestTokenSourceRenewsARefusedToken(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, _ *f5xc.Client) {
		source := func(context.Context) (string, error) { return s.Token(), nil }
		c, err := f5xc.NewClient(s.F5XC.URL(), s.Client(), f5xc.WithAPIToken("expired"), f5xc.WithTokenSource(source), f5xc.WithRateLimit(5))
		require.NoError(t, err)
		apply(t, c.OriginPools, pool(t, 80))
	})
}
