package f5xc_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/resilient"
)

func eachField(s *f5xc.Schema, path []string, visit func(*f5xc.Schema, []string)) {
	for _, name := range s.Fields() {
		fieldPath := append(slices.Clip(path), name)
		visit(s.Field(name), fieldPath)
		eachField(s.Field(name), fieldPath, visit)
	}
}

func TestEveryReferenceAndNothingElseHasAKind(t *testing.T) {
	for schema, want := range map[*f5xc.Schema]int{f5xc.LoadBalancerSchema(): 87, f5xc.OriginPoolSchema(): 16} {
		references := 0
		eachField(schema, nil, func(field *f5xc.Schema, path []string) {
			_, known := f5xc.ReferenceKind(path...)
			assert.Equal(t, field.Type() == f5xc.TypeReference, known, path)
			if known {
				references++
			}
		})
		assert.Equal(t, want, references)
	}
}

func TestValidateNamesEveryFault(t *testing.T) {
	err := f5xc.OriginPoolSchema().Validate(map[string]any{
		"port": 70000, "lb_port": map[string]any{}, "endpoint_selection": "NEAREST", "no_tls": true, "helthcheck": []any{1},
		"healthcheck":      []any{map[string]any{"kind": "healthcheck"}, drift.Unknown},
		"advanced_options": map[string]any{"connection_timeout": "2s", "panic_threshold": drift.Unknown, "no_panic_threshold": map[string]any{}},
	})
	require.ErrorIs(t, err, resilient.ErrInvalid)
	require.ErrorIs(t, err, f5xc.ErrUnknownField)
	assert.Equal(t, []string{
		"helthcheck: the schema has no such field",
		"advanced_options.connection_timeout: it must be a whole number",
		"endpoint_selection: it must be one of DISTRIBUTED, LOCAL_ONLY, LOCAL_PREFERRED",
		"healthcheck.0.name: it is required",
		"lb_port: only one of lb_port and port can be set",
		"no_tls: it must be {}, which selects it",
		"origin_servers: it is required",
		"port: it must be at most 65535",
	}, strings.Split(strings.ReplaceAll(err.Error(), "drift: ", ""), "\n"))

	err = f5xc.LoadBalancerSchema().Validate([]byte(`{"domains":["a.example"],"host_name":"h","future":1}`))
	require.EqualError(t, err, "drift: future: the schema has no such field")
	require.NotErrorIs(t, err, resilient.ErrInvalid)
}
