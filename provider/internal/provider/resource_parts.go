package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

// This file has the parts of a [steadytf.Resource] that several resources share.

// needs is the Ready of a resource of one back end.
func needs(backEnd api) func(*clients) error {
	return func(c *clients) error { return c.unusable[backEnd] }
}

// pollPolicy is the provider block's.
func pollPolicy(c *clients) resilient.PollPolicy { return c.poll }

// namedByThePlan is the Named of a resource whose arguments are all that Read needs.
func namedByThePlan(*steadytf.Call[*clients], string) steadytf.Attributes {
	return steadytf.Attributes{}
}

// importedBy ends a resource's description.
func importedBy(id string) string { return "\n\nImport it by " + id + "." }

// idForms parses an id whose parts, between slashes, are the attributes in one of the forms.
func idForms(forms ...string) func(string) (steadytf.Attributes, error) {
	return func(id string) (steadytf.Attributes, error) {
		parts := strings.Split(id, "/")
		for _, form := range forms {
			if names := strings.Split(form, "/"); len(names) == len(parts) && !slices.Contains(parts, "") {
				a := steadytf.Attributes{}
				for i, name := range names {
					a[name] = parts[i]
				}
				return a, nil
			}
		}
		return nil, fmt.Errorf("want %s, not %q", strings.ToUpper(strings.Join(forms, " | ")), id)
	}
}

// idsOf turns the result of a search by key into that of a resource's Find.
func idsOf[T any](found []T, id func(T) string) []string {
	var ids []string
	for _, object := range found {
		ids = append(ids, id(object))
	}
	return ids
}
