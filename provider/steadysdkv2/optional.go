package steadysdkv2

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/gocty"

	"github.com/steady-sdk/steady/drift"
)

// Configured is a *schema.ResourceData or a *schema.ResourceDiff.
type Configured interface {
	GetRawConfig() cty.Value
}

var errNoConfig = errors.New("there is no configuration: Terraform sends it only to plan, create and update")

// Optional reads an attribute as it was configured. key is as for Get, such as
// "rule.0.icmp_type". An attribute that is not set is null, which in a patch clears
// the field, and one that is not known yet is absent. The schema's Default is not applied.
//
// A key that the schema lacks, or a value that is no T, is an error and never a null.
func Optional[T int | int64 | float64 | bool | string](d Configured, key string) (drift.Optional[T], error) {
	var absent drift.Optional[T]
	value := d.GetRawConfig()
	if value.IsNull() {
		return absent, fmt.Errorf("%s: %w", key, errNoConfig)
	}
	for step := range strings.SplitSeq(key, ".") {
		var err error
		value, err = child(value, step)
		if err != nil {
			return absent, fmt.Errorf("%s: %w", key, err)
		}
	}
	var result T
	wanted, err := gocty.ImpliedType(result)
	switch {
	case err != nil:
		return absent, fmt.Errorf("%s: %w", key, err)
	case !value.Type().Equals(wanted):
		return absent, fmt.Errorf("%s: it is a %s, and not a %s", key, value.Type().FriendlyName(), wanted.FriendlyName())
	case !value.IsKnown():
		return absent, nil
	case value.IsNull():
		return drift.Null[T](), nil
	}
	if err := gocty.FromCtyValue(value, &result); err != nil {
		return absent, fmt.Errorf("%s: %w", key, err)
	}
	return drift.Some(result), nil
}

// child takes one step into a value. Below a null or a missing element all is null, and below an unknown all is unknown.
func child(parent cty.Value, step string) (cty.Value, error) {
	var childType cty.Type
	var index cty.Value
	switch t := parent.Type(); {
	case t.IsObjectType() && t.HasAttribute(step):
		childType = t.AttributeType(step)
	case t.IsMapType():
		childType, index = t.ElementType(), cty.StringVal(step)
	case t.IsListType():
		n, err := strconv.ParseUint(step, 10, 31)
		if err != nil {
			return cty.NilVal, fmt.Errorf("%q is not an index of a list", step)
		}
		childType, index = t.ElementType(), cty.NumberUIntVal(n)
	case t.IsSetType():
		return cty.NilVal, errors.New("a set's elements have no key")
	default:
		return cty.NilVal, fmt.Errorf("the schema has no attribute %q there", step)
	}
	switch {
	case !parent.IsKnown():
		return cty.UnknownVal(childType), nil
	case parent.IsNull():
		return cty.NullVal(childType), nil
	case parent.Type().IsObjectType():
		return parent.GetAttr(step), nil
	case parent.HasIndex(index).False():
		return cty.NullVal(childType), nil
	}
	return parent.Index(index), nil
}
