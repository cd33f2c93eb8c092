package f5xc_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/internal/driftcases"
	"github.com/steady-sdk/steady/sim"
)

// readShared returns a file of the vendor's, which is no part of the project, or nil if it is absent.
func readShared(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../shared/" + file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	require.NoError(t, err)
	return data
}

// openAPI checks traffic against the vendor's own document, and not against the
// table that the client and the simulator share. A nil openAPI finds no faults.
type openAPI struct {
	prefix      string
	Definitions map[string]map[string]any
}

func readOpenAPI(t *testing.T, collection string) *openAPI {
	t.Helper()
	prefix := strings.TrimSuffix(collection, "s")
	data := readShared(t, "apis/f5xc-"+strings.ReplaceAll(prefix, "_", "-")+"-swagger.json")
	if data == nil {
		t.Log("traffic is not checked against F5's OpenAPI documents, which are not in ../shared/apis")
		return nil
	}
	api := &openAPI{prefix: prefix}
	require.NoError(t, json.Unmarshal(data, api))
	return api
}

func (a *openAPI) requestFaults(t *testing.T, request sim.Request) []string {
	if a == nil {
		return nil
	}
	name := map[string]string{http.MethodPost: "Create", http.MethodPut: "Replace", http.MethodDelete: "Delete"}[request.Method]
	body := driftcases.Decode[map[string]any](t, []byte(request.Body))
	return a.faults(a.Definitions[a.prefix+name+"Request"], body, "", false)
}

func (a *openAPI) replyFaults(reply map[string]any) []string {
	if a == nil {
		return nil
	}
	return a.faults(a.Definitions[a.prefix+"GetResponse"], reply, "", true)
}

func (a *openAPI) faults(schema map[string]any, v any, at string, isReply bool) []string {
	if ref, ok := schema["$ref"].(string); ok {
		schema = a.Definitions[path.Base(ref)]
	}
	var faults []string
	valid := false
	switch v := v.(type) {
	case nil:
		valid = isReply
	case string:
		enum, isEnum := schema["enum"].([]any)
		valid = schema["type"] == "string" && (!isEnum || slices.Contains(enum, any(v)))
	case bool:
		valid = schema["type"] == "boolean"
	case json.Number:
		valid = schema["type"] == "integer"
	case []any:
		items, isList := schema["items"].(map[string]any)
		valid = isList
		for i := range v {
			faults = append(faults, a.faults(items, v[i], fmt.Sprint(at, ".", i), isReply)...)
		}
	case map[string]any:
		valid = schema["type"] == "object"
		faults = a.objectFaults(schema, v, at, isReply)
	}
	if !valid {
		faults = append(faults, at+" has the wrong type or value")
	}
	return faults
}

func (a *openAPI) objectFaults(schema, object map[string]any, at string, isReply bool) []string {
	properties, hasProperties := schema["properties"].(map[string]any)
	if !hasProperties {
		return nil
	}
	var faults, inChoices []string
	for key, value := range schema {
		if !strings.HasPrefix(key, "x-ves-oneof-field-") {
			continue
		}
		members := strings.FieldsFunc(fmt.Sprint(value), func(r rune) bool { return strings.ContainsRune(`[]",`, r) })
		inChoices = append(inChoices, members...)
		chosen := slices.DeleteFunc(members, func(member string) bool { return object[member] == nil })
		if len(chosen) > 1 {
			faults = append(faults, fmt.Sprint(at, " has two members of one choice: ", chosen))
		}
	}
	for name, value := range object {
		property, known := properties[name].(map[string]any)
		// The documents lack resource_version, which the protobuf definitions have, and the kind that live replies have.
		excused := (at == "" && name == "resource_version") || (isReply && name == "kind")
		if known {
			faults = append(faults, a.faults(property, value, at+"."+name, isReply)...)
		} else if !excused {
			faults = append(faults, at+"."+name+" is unknown")
		}
	}
	for name, p := range properties {
		property, _ := p.(map[string]any)
		ref, _ := property["$ref"].(string)
		hasDefault := a.Definitions[path.Base(ref)]["default"] != nil
		if property["x-ves-required"] == "true" && object[name] == nil && !hasDefault && !slices.Contains(inChoices, name) {
			faults = append(faults, at+"."+name+" is missing")
		}
	}
	return faults
}

func TestWholeLoadBalancerIsValidTraffic(t *testing.T) {
	vendor := readOpenAPI(t, sim.F5XCLoadBalancers)
	data := readShared(t, "cases/f5xc-load-balancer.json")
	if vendor == nil || data == nil {
		t.Skip("F5's OpenAPI documents and the sample are not in ../shared")
	}
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		want := driftcases.Decode[f5xc.Object](t, data)
		apply(t, c.LoadBalancers, want)
		apply(t, c.LoadBalancers, want)
		want.Spec["domains"] = []string{"new.example"}
		apply(t, c.LoadBalancers, want)
		assert.Empty(t, vendor.replyFaults(s.F5XC.Object(sim.F5XCLoadBalancers, "shop", "shop")))
		require.NoError(t, c.LoadBalancers.Delete(t.Context(), "shop", "shop"))

		require.Len(t, s.Writes(), 3)
		for _, write := range s.Writes() {
			assert.Empty(t, vendor.requestFaults(t, write), write.Method)
		}
		bad := sim.Request{Method: http.MethodPost, Body: `{"spec":{"http":{"port":"80"},"https":{},"typo":1}}`}
		assert.Len(t, vendor.requestFaults(t, bad), 4, "the check finds faults")
	})
}

func TestCaptureOfALivePoolIsNoChange(t *testing.T) {
	request, reply := readShared(t, "real/f5xc/origin-pool-request.json"), readShared(t, "real/f5xc/origin-pool-get.json")
	if request == nil || reply == nil {
		t.Skip("the capture is not in ../shared/real/f5xc")
	}
	simulate(t, sim.Options{}, func(t *testing.T, _ *sim.Server, c *f5xc.Client) {
		want, live := driftcases.Decode[f5xc.Object](t, request), driftcases.Decode[f5xc.Object](t, reply)
		plan, err := c.OriginPools.Diff(t.Context(), want, &live)
		require.NoError(t, err)
		assert.Equal(t, drift.None, plan.Action)

		simulated := apply(t, c.OriginPools, want).Spec
		delete(simulated, "same_as_endpoint_port") // Later notes than this capture show it.
		assert.Equal(t, live.Spec, simulated)
	})
}
