package f5xc

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A new schema may rename a field, which would leave these lists without effect.
func TestListsNameFieldsOfTheSchema(t *testing.T) {
	some := func(holds func(*Schema) bool) bool { return slices.ContainsFunc(table().fields, holds) }
	for _, name := range defaultMembers {
		assert.True(t, some(func(s *Schema) bool { return s.name == name && s.isDefaultMember && s.typ == TypeMarker }), name)
	}
	for _, name := range secretFields {
		assert.True(t, some(func(s *Schema) bool { return s.name == name }), name)
	}
	for _, name := range optInFields {
		assert.NotNil(t, table().eitherSpec.Field(name), name)
	}
	assert.False(t, some(func(s *Schema) bool { return s.typ == TypeMap && !slices.Contains(userMaps, s.name) }))
	assert.Len(t, table().eitherSpec.fields, len(LoadBalancerSchema().fields)+len(OriginPoolSchema().fields))
}
