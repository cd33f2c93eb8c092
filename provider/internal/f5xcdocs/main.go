// Command f5xcdocs prepares the reference of the F5 resources for tfplugindocs, which would
// repeat a block in each of the hundreds of places where it can stand.
//
// Usage:
//
//	f5xcdocs DIRECTORY
//
// It takes the spec's fields out of DIRECTORY/schema.json, and writes page templates
// below DIRECTORY/templates that describe each distinct block once.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/f5xc"
)

const pageStart = `---
page_title: "{{.Name}} {{.Type}} - {{.ProviderName}}"
subcategory: ""
description: |-
{{ .Description | plainmarkdown | trimspace | prefixlines "  " }}
---

# {{.Name}} ({{.Type}})

{{ .Description | trimspace }}

## Example Usage

{{ tffile .ExampleFile }}

{{ .SchemaMarkdown | trimspace }}

## Spec

These arguments and blocks stand in the resource itself. Each is optional unless it says otherwise. Of those in one
"Choice", set at most one. A flag selects its member of a choice with ` + "`true`" + `.

`

const referenceSection = `
### Reference

| Name | Type |
|---|---|
| ` + "`name`" + ` | string, required |
| ` + "`namespace`" + ` | string, by default the resource's |
| ` + "`tenant`" + ` | string, by default the server's |
| ` + "`kind`" + ` | string, read-only |
`

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: f5xcdocs DIRECTORY")
	}
	if err := prepare(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func prepare(dir string) error {
	schemaFile, templates := filepath.Join(dir, "schema.json"), filepath.Join(dir, "templates", "resources")
	text, err := os.ReadFile(schemaFile)
	if err != nil {
		return err
	}
	var schemas map[string]any
	if err := json.Unmarshal(text, &schemas); err != nil {
		return err
	}
	if err := os.MkdirAll(templates, 0o700); err != nil {
		return err
	}
	for name, spec := range map[string]*f5xc.Schema{"http_load_balancer": f5xc.LoadBalancerSchema(), "origin_pool": f5xc.OriginPoolSchema()} {
		block := objectAt(schemas, "provider_schemas", "steady", "resource_schemas", "steady_"+name, "block")
		for _, field := range spec.Fields() {
			delete(objectAt(block, "attributes"), field)
			delete(objectAt(block, "block_types"), field)
		}
		if err := os.WriteFile(filepath.Join(templates, name+".md.tmpl"), []byte(pageOf(spec)), 0o600); err != nil {
			return err
		}
	}
	text, err = json.Marshal(schemas)
	if err != nil {
		return err
	}
	return os.WriteFile(schemaFile, text, 0o600)
}

func objectAt(object map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		object, _ = object[key].(map[string]any)
	}
	return object
}

// page collects the sections of one resource.
type page struct {
	sections []section
	// titles holds the title of each distinct block, by its first field. Blocks of one type share their fields.
	titles map[*f5xc.Schema]string
}

type section struct {
	title string
	block *f5xc.Schema
}

func pageOf(spec *f5xc.Schema) string {
	p := &page{titles: map[*f5xc.Schema]string{}}
	var text strings.Builder
	text.WriteString(pageStart + p.table(spec, ""))
	// Each table may add sections. So a block gets its title from the shallowest place where it stands.
	for i := 0; i < len(p.sections); i++ {
		s := p.sections[i]
		fmt.Fprintf(&text, "\n### %s\n\n%s", s.title, p.table(s.block, s.title))
	}
	return text.String() + referenceSection
}

// table describes the fields of a block, with the members of each choice together.
func (p *page) table(block *f5xc.Schema, title string) string {
	var plain, chosen strings.Builder
	choices := 0
	for _, name := range block.Fields() {
		members := append(block.Field(name).Excludes(), name)
		slices.Sort(members)
		if len(members) == 1 {
			argument := strings.Replace(name, "queryParameters", "query_parameters", 1) // Terraform allows no capitals.
			fmt.Fprintf(&plain, "| `%s` | %s | |\n", argument, p.describe(block.Field(name), argument, title))
			continue
		}
		if members[0] != name {
			continue
		}
		choices++
		for _, member := range members {
			fmt.Fprintf(&chosen, "| `%s` | %s | %d |\n", member, p.describe(block.Field(member), member, title), choices)
		}
	}
	return "| Name | Type | Choice |\n|---|---|---|\n" + plain.String() + chosen.String()
}

func (p *page) describe(field *f5xc.Schema, name, parent string) string {
	text := p.typeOf(field, name, parent)
	isBlock := field.Type() == f5xc.TypeObject || field.Type() == f5xc.TypeReference
	switch {
	case field.IsList() && isBlock:
		text += ", repeatable"
	case field.IsList():
		text = "list, each " + text
	case field.Values() != nil:
		text += "; default `" + field.DefaultValue() + "`"
	case field.Type() == f5xc.TypeMarker && field.IsDefault(map[string]any{}):
		text += ", the default"
	}
	isUpstreamTLSConfig := parent == "use_tls" && name == "tls_config" // The SDK fills it in, and the provider does not.
	if field.IsRequired() || isUpstreamTLSConfig {
		text += ", required"
	}
	return text
}

func (p *page) typeOf(field *f5xc.Schema, name, parent string) string {
	if values := field.Values(); values != nil {
		return "one of `" + strings.Join(values, "`, `") + "`"
	}
	switch field.Type() {
	case f5xc.TypeObject:
		title := p.titleOf(field, name, parent)
		return fmt.Sprintf("[block](#%s)", strings.ReplaceAll(title, " ", "-"))
	case f5xc.TypeReference:
		return "[reference block](#reference)"
	case f5xc.TypeMarker:
		return "flag"
	case f5xc.TypeMap:
		return "map of strings"
	case f5xc.TypeInteger:
		return "number"
	case f5xc.TypeBoolean:
		return "boolean"
	}
	return "string"
}

// titleOf returns the title of a block's section, and adds the section if it is new.
func (p *page) titleOf(block *f5xc.Schema, name, parent string) string {
	key := block.Field(block.Fields()[0])
	if title, known := p.titles[key]; known {
		return title
	}
	title := name
	if slices.ContainsFunc(p.sections, func(s section) bool { return s.title == name }) {
		title = name + " in " + parent
	}
	p.titles[key] = title
	p.sections = append(p.sections, section{title, block})
	return title
}
