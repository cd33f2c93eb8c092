package sim_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

const ionosRules = "/datacenters/d/servers/s/nics/n/firewallrules"

// ionosSim has a clock that only Advance moves, and the NIC of ionosRules.
type ionosSim struct {
	*sim.Server
	t *testing.T
}

func newIONOSSim(t *testing.T, rules ...sim.IONOSRule) ionosSim {
	s := sim.New(sim.Options{Now: func() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }})
	s.IONOS.AddNIC(sim.IONOSNIC{DatacenterID: "d", ServerID: "s", NICID: "n"}, rules...)
	return ionosSim{s, t}
}

func (s ionosSim) do(method, path, body string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(method, s.IONOS.URL()+strings.TrimPrefix(path, s.IONOS.URL()), strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+s.Token())
	req.Header.Set("Content-Type", "application/json")
	w := httptest.NewRecorder()
	s.ServeHTTP(w, req)
	return w
}

// at returns the value below these keys in a reply, taking the first of any list on the way.
func (s ionosSim) at(w *httptest.ResponseRecorder, keys ...string) (v any) {
	require.NoError(s.t, json.Unmarshal(w.Body.Bytes(), &v))
	for _, key := range keys {
		if list, ok := v.([]any); ok {
			v = list[0]
		}
		v = v.(map[string]any)[key]
	}
	return v
}

func (s ionosSim) get(path string, keys ...string) any {
	return s.at(s.do(http.MethodGet, path, ""), keys...)
}

func TestIONOSWritesQueueAndFillDefaults(t *testing.T) {
	s := newIONOSSim(t)
	s.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Minute})
	created := s.do(http.MethodPost, ionosRules, `{"properties":{"protocol":"ICMP","icmpType":0}}`)
	require.Equal(t, http.StatusAccepted, created.Code)
	assert.Equal(t, "BUSY", s.at(created, "metadata", "state"))
	assert.Nil(t, s.at(created, "properties", "type"), "the reply is an echo")
	rule := s.at(created, "href").(string)
	patched := s.do(http.MethodPatch, rule, `{"icmpType":null}`)

	for _, want := range []string{"QUEUED QUEUED", "RUNNING QUEUED", "DONE QUEUED", "DONE RUNNING", "DONE DONE"} {
		first, second := s.get(created.Header().Get("Location"), "metadata", "status"), s.get(patched.Header().Get("Location"), "metadata", "status")
		assert.Equal(t, want, first.(string)+" "+second.(string))
		assert.Equal(t, first == "DONE", len(s.IONOS.Rules("n")) == 1)
		assert.Equal(t, second == "DONE", s.get(rule, "properties", "icmpType") == nil)
		s.Advance(30 * time.Second)
	}
	assert.Equal(t, "INGRESS", s.get(rule, "properties", "type"))
	assert.Equal(t, "AVAILABLE", s.get(rule, "metadata", "state"))

	assert.Len(t, s.get("/requests?depth=1&filter.method=patch", "items"), 1)
	assert.Len(t, s.get("/requests?filter.method=patch", "items"), 2, "that filter needs depth")
	assert.Empty(t, s.get("/requests?filter.createdAfter=2026-01-01+00:00:01", "items"))
	assert.JSONEq(t, `{"icmpType":null}`, s.get("/requests?depth=2", "items", "properties", "body").(string))
}

func TestIONOSDepthAndPaging(t *testing.T) {
	s := newIONOSSim(t, sim.IONOSRule{Protocol: "TCP"}, sim.IONOSRule{Protocol: "UDP"})
	nic := strings.TrimSuffix(ionosRules, "/firewallrules")
	assert.Nil(t, s.get(ionosRules, "items", "properties"))
	assert.Nil(t, s.get(nic, "entities", "firewallrules", "items"))
	assert.Nil(t, s.get(nic+"?depth=1", "entities", "firewallrules", "items", "properties"))
	assert.Equal(t, "TCP", s.get(nic+"?depth=2", "entities", "firewallrules", "items", "properties", "protocol"))

	next := s.get(ionosRules+"?depth=1&limit=1", "_links", "next").(string)
	assert.Equal(t, "UDP", s.get(next, "items", "properties", "protocol"))
	assert.Nil(t, s.get(next, "_links", "next"))

	s.SetRateLimit(sim.RateLimit{Requests: 2, Burst: 5})
	header := s.do(http.MethodGet, nic, "").Header()
	assert.Equal(t, "120 5 4", header.Get("X-RateLimit-Limit")+" "+header.Get("X-RateLimit-Burst")+" "+header.Get("X-RateLimit-Remaining"))
}

func TestIONOSRefusals(t *testing.T) {
	s := newIONOSSim(t, sim.IONOSRule{ID: "r", Protocol: "TCP"})
	for _, c := range []struct {
		method, path, body string
		status             int
	}{
		{"POST", "", `{"properties":{}}`, 422},
		{"POST", "", `{"protocol":"TCP"}`, 422},
		{"POST", "", `{"properties":{"protocol":"ICMP","icmpType":255}}`, 422},
		{"POST", "", `{"properties":{"protocol":"ICMP","icmpType":"0"}}`, 422},
		{"POST", "", `{"properties":{"protocol":"ANY","sourceIp":"::1","ipVersion":"IPv4"}}`, 422},
		{"POST", "", `{`, 400},
		{"PUT", "/r", `{"properties":{"protocol":"TCP"}}`, 422},
		{"PATCH", "/r", `{"properties":{"name":"wrapped"}}`, 422},
		{"PATCH", "/r", `{"icmpCode":0}`, 422},
		{"PATCH", "/r", `{"portRangeStart":1}`, 422},
		{"GET", "?depth=11", "", 400},
		{"GET", "/other", "", 404},
		{"DELETE", "", "", 405},
		{"DELETE", "/", "", 405},
	} {
		assert.EqualValues(t, c.status, s.at(s.do(c.method, ionosRules+c.path, c.body), "httpStatus"), "%+v", c)
	}
	assert.EqualValues(t, 404, s.get(strings.Replace(ionosRules, "/s/", "/other/", 1), "httpStatus"))
	assert.Equal(t, []sim.IONOSRule{{ID: "r", Protocol: "TCP", Type: "INGRESS", IPVersion: "IPv4"}}, s.IONOS.Rules("n"))
	assert.Panics(t, func() { s.IONOS.AddRule("n", sim.IONOSRule{}) })
}

func TestIONOSDiscoveryFollowsDepth(t *testing.T) {
	s := newIONOSSim(t, sim.IONOSRule{Protocol: "TCP"})
	s.IONOS.AddDatacenter(sim.IONOSDatacenter{ID: "d", Name: "frankfurt"})
	s.IONOS.AddServer("d", "s2", "second")
	s.IONOS.AddLAN("d", sim.IONOSLAN{ID: 1, Public: true})

	assert.Nil(t, s.get("/datacenters", "items", "properties"))
	assert.Equal(t, "frankfurt", s.get("/datacenters?depth=1", "items", "properties", "name"))
	assert.Equal(t, "AVAILABLE", s.get("/datacenters/d/servers/s", "metadata", "state"))
	assert.Equal(t, true, s.get("/datacenters/d/lans?depth=1", "items", "properties", "public"))
	assert.Equal(t, "n", s.get("/datacenters/d/lans/1?depth=1", "entities", "nics", "items", "id"))
	assert.Equal(t, "s2", s.get("/datacenters/d/servers?offset=1", "items", "id"))
	assert.Equal(t, "s2", s.get("/datacenters/d/servers?filter.name=SEC", "items", "id"))

	rule := []string{"entities", "nics", "items", "entities", "firewallrules", "items", "properties"}
	assert.Nil(t, s.get("/datacenters/d/servers/s?depth=3", rule...))
	assert.NotNil(t, s.get("/datacenters/d/servers/s?depth=4", rule...))
	assert.NotNil(t, s.get("/datacenters/d/servers?depth=5", append([]string{"items"}, rule...)...))

	for _, path := range []string{"/datacenters/x", "/datacenters/x/servers", "/datacenters/d/servers/x", "/datacenters/d/servers/x/nics", "/datacenters/d/lans/9"} {
		assert.EqualValues(t, 404, s.get(path, "httpStatus"), path)
	}
}

func TestIONOSAttachmentsReplaceTheWholeSet(t *testing.T) {
	s := newIONOSSim(t)
	s.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Minute})
	for _, group := range []sim.IONOSGroup{{DatacenterID: "d", GroupID: "a"}, {DatacenterID: "d", GroupID: "b"}, {DatacenterID: "elsewhere", GroupID: "c"}} {
		s.IONOS.AddGroup(group)
	}
	for id, path := range map[string]string{"s": "/datacenters/d/servers/s", "n": "/datacenters/d/servers/s/nics/n"} {
		s.IONOS.SetAttachedGroups(id, "a")
		put := s.do(http.MethodPut, path+"/securitygroups", `{"ids":["b"]}`)
		require.Equal(t, http.StatusOK, put.Code)
		assert.Equal(t, "BUSY", s.get(path, "metadata", "state"))
		assert.Equal(t, []string{"a"}, s.IONOS.AttachedGroups(id))

		s.Advance(time.Minute)
		assert.Equal(t, "DONE", s.get(put.Header().Get("Location"), "metadata", "status"))
		assert.Equal(t, []string{"b"}, s.IONOS.AttachedGroups(id))
		assert.Equal(t, "b", s.get(path+"?depth=1", "entities", "securitygroups", "items", "id"))
		for _, body := range []string{`{}`, `{"ids":["c"]}`, `{"ids":["n"]}`} {
			assert.Equal(t, 422, s.do(http.MethodPut, path+"/securitygroups", body).Code, body)
		}
	}
	assert.Equal(t, "n", s.get("/datacenters/d/securitygroups/b?depth=1", "entities", "nics", "items", "id"))
	assert.Equal(t, "s", s.get("/datacenters/d/securitygroups/b?depth=1", "entities", "servers", "items", "id"))
	s.IONOS.RemoveOwner("b")
	assert.Empty(t, s.IONOS.AttachedGroups("n"))
}

func TestIONOSPatchOfANICKeepsWhatItLeavesOut(t *testing.T) {
	s := newIONOSSim(t)
	const nic = "/datacenters/d/servers/s/nics/n"
	s.IONOS.SetNIC("n", sim.IONOSNICState{Name: "public", IPs: []string{"10.0.0.1"}})
	for _, body := range []string{`{"firewallActive":"yes"}`, `{"ips":["::1"]}`, `{"ips":"10.0.0.1"}`, `{"firewallType":"BOTH"}`} {
		assert.Equal(t, 422, s.do(http.MethodPatch, nic, body).Code, body)
	}
	s.do(http.MethodPatch, nic, `{"firewallActive":true,"ips":[],"lan":7}`)
	state, _ := s.IONOS.NIC("n")
	assert.Equal(t, sim.IONOSNICState{Name: "public", LAN: 7, IPs: []string{"192.0.2.1"}, FirewallActive: true, FirewallType: "INGRESS"}, state)
	assert.Equal(t, false, s.get("/datacenters/d/lans/7", "properties", "public"))
}

func TestIONOSKeepsRequestsWhateverMaxLogIs(t *testing.T) {
	s := ionosSim{sim.New(sim.Options{MaxLog: 1}), t}
	s.IONOS.AddNIC(sim.IONOSNIC{DatacenterID: "d", ServerID: "s", NICID: "n"})
	first := s.do(http.MethodPost, ionosRules, `{"properties":{"protocol":"TCP"}}`)
	s.do(http.MethodPost, ionosRules, `{"properties":{"protocol":"UDP"}}`)
	assert.Equal(t, "DONE", s.get(first.Header().Get("Location"), "metadata", "status"))
}
