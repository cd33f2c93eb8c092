package conformance

import (
	"context"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/sim"
)

// readOnly matches the methods that write nothing. Any other that takes a context needs a row.
var readOnly = regexp.MustCompile(`^(Get|List|Find|Wait)([A-Z]|$)|^(All|Diff|Resolve|Canonical|Equivalent|Satisfies|Inventory|Audit|Export|AttachedSecurityGroups)$`)

func TestEveryMethodHasARow(t *testing.T) {
	covered := map[string]bool{}
	for _, r := range table() {
		for method := range strings.FieldsSeq(r.covers) {
			covered[method] = true
		}
	}
	writes := map[string]bool{}
	for name, client := range map[string]reflect.Type{
		"steady": reflect.TypeFor[*steady.Client](), "gce": reflect.TypeFor[*gce.Client](), "f5xc": reflect.TypeFor[*f5xc.Client](),
	} {
		addWrites(writes, name, client)
		for field := range client.Elem().Fields() {
			if field.IsExported() {
				addWrites(writes, name+"."+field.Name, field.Type)
			}
		}
	}
	for method := range writes {
		if !covered[method] {
			t.Errorf("%s has no row in the table. Add one, or if it writes nothing, add it to readOnly.", method)
		}
	}
	for method := range covered {
		assert.True(t, writes[method], "a row covers %s, which is no write", method)
	}
}

func addWrites(writes map[string]bool, prefix string, service reflect.Type) {
	for method := range service.Methods() {
		takesContext := method.Type.NumIn() > 1 && method.Type.In(1) == reflect.TypeFor[context.Context]()
		if takesContext && !readOnly.MatchString(method.Name) {
			writes[prefix+"."+method.Name] = true
		}
	}
}

// unusedRoutes matches the routes that are there for other clients, and that steady never calls.
var unusedRoutes = regexp.MustCompile(strings.Join([]string{
	`^PATCH /devices/{id}$`,                // packngo locks a device with it.
	`^POST /devices/{id}/ips$`,             // Tests give a device an elastic address with it.
	`^DELETE .*/(firewall)?rules(/{\$})?$`, // The API answers these with a 405.
	`/operations/{name}/wait$`,             // It is a POST, but it only reads.
}, "|"))

func TestEveryWriteRouteHasARow(t *testing.T) {
	used := map[string]bool{}
	synctest.Test(t, func(t *testing.T) {
		for _, r := range table() {
			wrote := false
			for _, req := range rehearse(t, r, 1) {
				used[req.Route] = true
				wrote = wrote || req.Applied
			}
			assert.True(t, wrote, "the row %s writes nothing", r.name)
		}
	})
	for _, route := range sim.New(sim.Options{}).Routes() {
		if !strings.HasPrefix(route, http.MethodGet) && !used[route] && !unusedRoutes.MatchString(route) {
			t.Errorf("No row calls %s. Add one, or if steady never calls it, add it to unusedRoutes.", route)
		}
	}
}
