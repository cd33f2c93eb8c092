package steadytf

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/resilient"
)

// Diagnostic returns err as an error on the attribute that it names, or on the
// whole resource if it names none. APIs name a field only in prose, so for a
// refused request this is the first field that the reply mentions.
//
// Terraform shows no source line for a nested attribute, so the error goes on
// the top-level one and its text gives the whole path.
func (f Fields) Diagnostic(summary string, err error) diag.Diagnostic {
	at, ok := f.culprit(err)
	if !ok {
		return diag.NewErrorDiagnostic(summary, err.Error())
	}
	detail := err.Error()
	if len(at.Steps()) > 1 {
		detail = "At " + at.String() + ": " + detail
	}
	return diag.NewAttributeErrorDiagnostic(path.Root(at.Steps()[0].String()), summary, detail)
}

// culprit returns the attribute that err names, if it names one.
func (f Fields) culprit(err error) (path.Path, bool) {
	if mismatch, ok := errors.AsType[*lifecycle.MismatchError](err); ok {
		return path.Root(mismatch.Root()), true
	}
	for _, mention := range mentions(err) {
		segments := strings.FieldsFunc(mention, func(r rune) bool { return strings.ContainsRune(".[]", r) })
		// APIs put names of their own in front, such as resource or properties.
		for i := range segments {
			if at, ok := f.locate(path.Empty(), segments[i:]); ok {
				return at, true
			}
		}
	}
	return path.Empty(), false
}

var (
	fieldPath   = regexp.MustCompile(`\w+(?:\.\w+|\[\d+\])*`)
	leadingPath = regexp.MustCompile(`^(\w+(?:\.\w+)+): `)
)

// mentions lists what may be the name of a field, likeliest first.
func mentions(err error) (names []string) {
	if at, ok := errors.AsType[*drift.PathError](err); ok {
		names = append(names, strings.Join(at.Path, "."))
	}
	if match := leadingPath.FindStringSubmatch(err.Error()); match != nil {
		names = append(names, match[1])
	}
	if invalid, ok := errors.AsType[*resilient.ValidationError](err); ok {
		names = append(names, strings.ReplaceAll(invalid.Field, " ", "."))
	}
	if api, ok := errors.AsType[*resilient.APIError](err); ok &&
		(api.StatusCode == http.StatusBadRequest || api.StatusCode == http.StatusUnprocessableEntity) {
		names = append(names, fieldPath.FindAllString(strings.Join(api.Messages, " "), -1)...)
	}
	return names
}

// locate follows a path in the API's document as far as attributes go.
func (f Fields) locate(at path.Path, segments []string) (path.Path, bool) {
	// A field that lies inside another is the closer match.
	names := slices.SortedFunc(maps.Keys(f), func(a, b string) int {
		return cmp.Or(len(f.apiPath(b))-len(f.apiPath(a)), cmp.Compare(a, b))
	})
	for _, name := range names {
		api := f.apiPath(name)
		if f[name].ReadOnly || len(segments) < len(api) || !slices.EqualFunc(api, segments[:len(api)], sameName) {
			continue
		}
		at, rest := at.AtName(name), segments[len(api):]
		if len(rest) > 0 && f[name].Map {
			at, rest = at.AtMapKey(rest[0]), rest[1:]
		} else if len(rest) > 0 && f[name].Fields != nil {
			if i, err := strconv.Atoi(rest[0]); err == nil {
				at, rest = at.AtListIndex(i), rest[1:]
			}
		}
		at, _ = f[name].Fields.locate(at, rest)
		return at, true
	}
	return at, false
}
