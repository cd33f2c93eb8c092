package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
)

func TestEachLinkLeadsToOneSection(t *testing.T) {
	for _, spec := range []*f5xc.Schema{f5xc.LoadBalancerSchema(), f5xc.OriginPoolSchema()} {
		page := pageOf(spec)
		sections := map[string]int{}
		for _, heading := range regexp.MustCompile(`(?m)^### (.+)$`).FindAllStringSubmatch(page, -1) {
			sections[strings.ToLower(strings.ReplaceAll(heading[1], " ", "-"))]++
		}
		links := regexp.MustCompile(`\]\(#(.+?)\)`).FindAllStringSubmatch(page, -1)
		require.NotEmpty(t, links)
		for _, link := range links {
			assert.Equal(t, 1, sections[link[1]], link[1])
		}
	}
}

func TestSpecsFieldsMoveFromTheSchemaToTheTemplate(t *testing.T) {
	schemaWith := func(block string) string {
		return `{"provider_schemas": {"steady": {"resource_schemas": {"steady_origin_pool": {"block": ` + block + `}}}}}`
	}
	dir := t.TempDir()
	schemaFile := filepath.Join(dir, "schema.json")
	whole := schemaWith(`{"attributes": {"name": {}, "port": {}}, "block_types": {"origin_servers": {}}}`)
	require.NoError(t, os.WriteFile(schemaFile, []byte(whole), 0o600))
	require.NoError(t, prepare(dir))

	schema, err := os.ReadFile(schemaFile)
	require.NoError(t, err)
	assert.JSONEq(t, schemaWith(`{"attributes": {"name": {}}, "block_types": {}}`), string(schema))
	template, err := os.ReadFile(filepath.Join(dir, "templates", "resources", "origin_pool.md.tmpl"))
	require.NoError(t, err)
	assert.Regexp(t, "\\| `port` \\| number \\| \\d+ \\|", string(template), "it is a member of a choice")
	assert.Contains(t, string(template), "| `origin_servers` | [block](#origin_servers), repeatable")
}
