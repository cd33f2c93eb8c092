package ionos

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

const specPath = "../../../shared/apis/ionos-openapi.json"

// loadSpec returns the vendor's document, relaxed only where it refuses what
// the vendor's own descriptions demand or its servers send.
func loadSpec(t *testing.T, update bool) routers.Router {
	if _, err := os.Stat(specPath); err != nil {
		t.Skip("the vendor's OpenAPI document is not part of the repository, and is absent:", err)
	}
	doc, err := openapi3.NewLoader().LoadFromFile(specPath)
	require.NoError(t, err)
	doc.Servers = openapi3.Servers{{URL: "/cloudapi/v6"}}
	schema := func(name string) *openapi3.Schema { return doc.Components.Schemas[name].Value }

	rule := schema("FirewallruleProperties")
	for _, name := range []string{"portRangeStart", "portRangeEnd", "name", "type"} {
		rule.Properties[name].Value.Nullable = true
	}
	schema("NicProperties").Properties["deviceNumber"].Value.Nullable = true
	// Inline rules are sent as items.
	schema("FirewallRules").Properties["items"].Value.ReadOnly = false
	// Below the depth that a read asks for, an object is a reference with no properties.
	for _, name := range []string{"FirewallRule", "Nic", "SecurityGroup", "Server"} {
		schema(name).Required = nil
	}
	// The protocol is required, yet forbidden in an update. A PATCH of a NIC need not repeat its LAN.
	if update {
		schema("NicProperties").Required = nil
		rule.Required = nil
		delete(rule.Properties, "protocol")
	}
	// Stricter than the vendor: a misspelt property would silently widen a rule.
	rule.AdditionalProperties.Has = new(false)
	for _, item := range doc.Paths.Map() {
		for _, op := range item.Operations() {
			for _, response := range op.Responses.Map() {
				if location := response.Value.Headers["Location"]; location != nil {
					location.Value.Schema.Value.Pattern = "" // a placeholder, not a regular expression
				}
			}
		}
	}
	router, err := legacy.NewRouter(doc, openapi3.DisableExamplesValidation())
	require.NoError(t, err)
	return router
}

// validator checks each request and reply that passes through it.
type validator struct {
	spec, updateSpec routers.Router

	mu         sync.Mutex
	operations []string
	faults     []error
}

func newValidator(t *testing.T) *validator {
	return &validator{spec: loadSpec(t, false), updateSpec: loadSpec(t, true)}
}

func inputFor(router routers.Router, req *http.Request, body []byte) (*openapi3filter.RequestValidationInput, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host, req.Body = "", "", io.NopCloser(bytes.NewReader(body))
	route, params, err := router.FindRoute(req)
	return &openapi3filter.RequestValidationInput{Request: req, Route: route, PathParams: params, Options: &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true,
	}}, err
}

func reread(body *io.ReadCloser) []byte {
	if *body == nil {
		return nil
	}
	text, _ := io.ReadAll(*body) // a cut body fails validation
	_ = (*body).Close()
	*body = io.NopCloser(bytes.NewReader(text))
	return text
}

func (v *validator) RoundTrip(req *http.Request) (*http.Response, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	req = req.Clone(req.Context())
	sent := reread(&req.Body)
	requestSpec := v.spec
	if req.Method == http.MethodPut || req.Method == http.MethodPatch {
		requestSpec = v.updateSpec
	}
	request, err := inputFor(requestSpec, req, sent)
	if err != nil {
		return nil, err
	}
	v.operations = append(v.operations, request.Route.Operation.OperationID)
	v.faults = append(v.faults, openapi3filter.ValidateRequest(req.Context(), request))

	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	request, _ = inputFor(v.spec, req, sent) // it has the same routes
	v.faults = append(v.faults, openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Options: request.Options,
		Status: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(reread(&resp.Body))),
	}))
	return resp, nil
}

func TestTrafficFitsTheVendorsSpec(t *testing.T) {
	v := newValidator(t)
	p, ctx := newPair(t, v), t.Context()
	p.sim.SetRateLimit(sim.RateLimit{Requests: 10_000, Burst: 10_000})
	p.sim.IONOS.Configure(sim.IONOSSettings{PageSize: 2})
	https := steady.FirewallRuleSpec{
		Name: "https", Protocol: steady.ProtocolTCP, Direction: steady.DirectionEgress, TargetIP: steady.Some("2001:db8::/32"),
		SourceMAC: steady.Some("02:00:00:00:00:01"), PortRangeStart: steady.Some(443), PortRangeEnd: steady.Some(65535),
	}
	inline := []steady.FirewallRuleSpec{echoReply, https}
	nic, _, err := p.ours.CreateNIC(ctx, p.nic.DatacenterID, p.nic.ServerID, steady.NICSpec{Name: "n", LAN: 1, DHCP: steady.Some(false), Rules: inline})
	require.NoError(t, err)
	group, _, err := p.ours.CreateSecurityGroup(ctx, p.nic.DatacenterID, steady.SecurityGroupSpec{Name: "g", Rules: inline})
	require.NoError(t, err)

	for _, owner := range []steady.RuleOwner{nic, group} {
		p.sim.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST", Times: 1})
		rule, _, err := p.ours.Create(ctx, owner, steady.FirewallRuleSpec{Protocol: steady.ProtocolICMPv6, ICMPCode: steady.Some(0)})
		require.NoError(t, err)
		_, _, err = p.ours.Patch(ctx, owner, rule.ID, steady.FirewallRulePatch{Name: steady.Null[string](), ICMPCode: steady.Null[int]()})
		require.NoError(t, err)
		wanted := []steady.FirewallRuleSpec{{Name: "https", Protocol: steady.ProtocolTCP}, {Protocol: steady.ProtocolAH}}
		_, err = p.ours.Sync(ctx, owner, wanted, &steady.SyncOptions{Prune: true})
		require.NoError(t, err)
	}
	_, _, err = p.ours.UpdateNIC(ctx, nic.NICRef, steady.NICPatch{
		FirewallActive: steady.Some(true), FirewallDirection: steady.Some(steady.DirectionBidirectional), IPs: steady.Some([]string{"192.0.2.9"}),
	})
	require.NoError(t, err)
	_, _, err = p.ours.UpdateSecurityGroup(ctx, group.SecurityGroupRef, steady.SecurityGroupPatch{Description: steady.Some("web")})
	require.NoError(t, err)
	for _, member := range []steady.GroupMember{nic, steady.ServerRef{DatacenterID: nic.DatacenterID, ServerID: nic.ServerID}} {
		_, err = p.ours.AttachSecurityGroups(ctx, member, group.GroupID)
		require.NoError(t, err)
		_, err = p.ours.Audit(ctx, steady.AuditQuery{Port: 22})
		require.NoError(t, err)
		_, err = p.ours.DetachSecurityGroups(ctx, member, group.GroupID)
		require.NoError(t, err)
	}
	_, err = p.ours.DeleteNIC(ctx, nic.NICRef)
	require.NoError(t, err)
	_, err = p.ours.DeleteSecurityGroup(ctx, group.SecurityGroupRef)
	require.NoError(t, err)

	require.NoError(t, errors.Join(v.faults...))
	covered := slices.Compact(slices.Sorted(slices.Values(v.operations)))
	assert.Len(t, covered, 30, "every operation that the client uses")
	t.Logf("%d exchanges over %d operations", len(v.operations), len(covered))
}

func TestValidatorRefusesWrongTraffic(t *testing.T) {
	v := newValidator(t)
	p := newPair(t, nil)
	for _, properties := range []string{`{}`, `{"protocol":"ICMP","icmpType":"0"}`, `{"protocol":"ICMP","icmp_type":0}`} {
		url := p.sim.IONOS.URL() + "/datacenters/d/securitygroups/g/rules"
		resp, err := (&http.Client{Transport: v}).Post(url, "application/json", strings.NewReader(`{"properties":`+properties+`}`))
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Error(t, v.faults[0], properties)
		v.faults = nil
	}
}
