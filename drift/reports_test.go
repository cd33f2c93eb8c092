package drift_test

import (
	"context"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
)

func asList(_ context.Context, _ drift.At, v any) (any, error) {
	if s, ok := v.(string); ok {
		return []any{s}, nil
	}
	return v, nil
}

func quantity(_ context.Context, _ drift.At, v any) (any, error) {
	text := fmt.Sprint(v)
	digits := strings.TrimRight(text, "mMGi")
	n, ok := new(big.Rat).SetString(digits)
	unit := map[string]*big.Rat{
		"": big.NewRat(1, 1), "m": big.NewRat(1, 1000), "M": big.NewRat(1e6, 1), "Mi": big.NewRat(1<<20, 1), "Gi": big.NewRat(1<<30, 1),
	}[text[len(digits):]]
	if !ok || unit == nil {
		return nil, fmt.Errorf("%q is not a quantity", text)
	}
	return n.Mul(n, unit).String(), nil
}

func projectID(_ context.Context, _ drift.At, v any) (any, error) {
	if id, ok := map[any]string{"shop-prod": "shop-prod", "123456789012": "shop-prod", "999": "other"}[v]; ok {
		return id, nil
	}
	return nil, errLookup
}

func trimDot(name string) string { return strings.TrimSuffix(name, ".") }

// Each scenario is a perpetual diff that was reported against another tool,
// followed by a near miss that must still show.
func TestPublicReports(t *testing.T) {
	type pair struct{ desired, observed, want string }
	compile := drift.MustCompile
	const ranges = `{"advertiseMode":"CUSTOM","advertisedIpRanges":[{"range":"10.%d.0.0/16"},{"range":"10.%d.0.0/16"}]}`
	for name, report := range map[string]struct {
		rules *drift.Rules
		pairs []pair
	}{
		"unset priority sent as zero": {gce.PeerRules(), []pair{
			{`{"advertisedRoutePriority":100}`, `{}`, "none"},
			{`{"advertisedRoutePriority":0}`, `{}`, "update advertisedRoutePriority"},
		}},
		"ranges in another order": {gce.PeerRules(), []pair{
			{fmt.Sprintf(ranges, 1, 2), fmt.Sprintf(ranges, 2, 1), "none"},
			{`{"importPolicies":["a","b"]}`, `{"importPolicies":["b","a"]}`, "update importPolicies.0 importPolicies.1"},
		}},
		"id in another case": {compile(drift.Rule{Path: ".", Canon: lower, Replace: drift.Always}), []pair{
			{`"/subscriptions/0/resourceGroups/net"`, `"/subscriptions/0/resourceGroups/NET"`, "none"},
			{`"/subscriptions/0/resourceGroups/net2"`, `"/subscriptions/0/resourceGroups/NET"`, "replace ."},
		}},
		"trailing dot": {compile(drift.Rule{Path: "name", Canon: drift.Strings(trimDot), Replace: drift.Always}), []pair{
			{`{"name":"app.example.com."}`, `{"name":"app.example.com"}`, "none"},
			{`{"name":"api.example.com"}`, `{"name":"app.example.com"}`, "replace name"},
		}},
		"JSON in a string": {compile(drift.Rule{Path: ".", Canon: drift.ParseJSON}, drift.Rule{Path: "Action", Canon: asList, Unordered: true}), []pair{
			{`"{\"Action\":[\"s3:GetObject\"]}"`, `"{\"Action\":\"s3:GetObject\"}"`, "none"},
			{`"{\"Action\":[\"s3:PutObject\",\"s3:GetObject\"]}"`, `"{\"Action\":\"s3:GetObject\"}"`, "update Action.0"},
		}},
		"quantities": {compile(drift.Rule{Path: "*", Canon: quantity}), []pair{
			{`{"cpu":"1000m","memory":"3072Mi"}`, `{"cpu":1,"memory":"3Gi"}`, "none"},
			{`{"memory":"1000M"}`, `{"memory":"1Gi"}`, "update memory"},
		}},
		"project number": {compile(drift.Rule{Path: "service_project", Canon: projectID, Replace: drift.Always}), []pair{
			{`{"service_project":"123456789012"}`, `{"service_project":"shop-prod"}`, "none"},
			{`{"service_project":"999"}`, `{"service_project":"shop-prod"}`, "replace service_project"},
			{`{"service_project":"1"}`, `{"service_project":"shop-prod"}`, "drift: service_project: look-up failed"},
		}},
		"empty map against null": {compile(drift.Rule{Path: "country_pools", Default: drift.Value(struct{}{})}, drift.Rule{Path: "modified_on", Mode: drift.Computed}), []pair{
			{`{"country_pools":{}}`, `{"modified_on":"2026-01-01T00:00:00Z"}`, "none"},
			{`{"no_tls":{}}`, `{"use_tls":{}}`, "update no_tls use_tls"},
		}},
		"normalised field in a set": {compile(drift.Rule{Path: ".", Unordered: true}, drift.Rule{Path: "*.name", Canon: lower}), []pair{
			{`[{"name":"WEB-1.elb.example.com","zone_id":"Z1"}]`, `[{"name":"web-1.elb.example.com","zone_id":"Z1"}]`, "none"},
			{`[{"name":"WEB-1.elb.example.com","zone_id":"z1"}]`, `[{"name":"web-1.elb.example.com","zone_id":"Z1"}]`, "update 0 0"},
		}},
		"true drift unseen": {f5xc.OriginPoolRules("shop"), []pair{
			{`{"origin_servers":[{"public_ip":{"ip":"192.0.2.10"}}]}`, `{"origin_servers":[{"public_ip":{"ip":"192.0.2.11"}}]}`, "update origin_servers.0.public_ip.ip"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, p := range report.pairs {
				plan, err := report.rules.Diff(t.Context(), []byte(p.desired), []byte(p.observed))
				if err != nil {
					assert.EqualError(t, err, p.want)
				} else {
					assert.Equal(t, p.want, summary(plan))
				}
			}
		})
	}
}

func TestTrailingDotInOldState(t *testing.T) {
	got, err := drift.Upgrade([]byte(`{"name":"app.example.com."}`), 0, drift.Convert("name", func(_ drift.At, v any) (any, error) {
		return trimDot(fmt.Sprint(v)), nil
	}))
	require.NoError(t, err)
	assert.JSONEq(t, `{"name":"app.example.com"}`, string(got))
}
