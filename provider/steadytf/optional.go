package steadytf

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady/drift"
)

// OptionalInt converts an attribute for a request. Null becomes null, which in
// a patch clears the field. Unknown becomes absent, which leaves it to the server.
func OptionalInt(v types.Int64) drift.Optional[int] { return optional(v, int(v.ValueInt64())) }

// OptionalString is [OptionalInt] for a string.
func OptionalString(v types.String) drift.Optional[string] { return optional(v, v.ValueString()) }

// OptionalBool is [OptionalInt] for a bool.
func OptionalBool(v types.Bool) drift.Optional[bool] { return optional(v, v.ValueBool()) }

func optional[T any](v attr.Value, held T) drift.Optional[T] {
	switch {
	case v.IsUnknown():
		return drift.Optional[T]{}
	case v.IsNull():
		return drift.Null[T]()
	}
	return drift.Some(held)
}

// Int64Value converts a field for the state. Absent and null become null, and 0 stays 0.
func Int64Value(o drift.Optional[int]) types.Int64 {
	if v, ok := o.Get(); ok {
		return types.Int64Value(int64(v))
	}
	return types.Int64Null()
}

// StringValue is [Int64Value] for a string.
func StringValue(o drift.Optional[string]) types.String { return types.StringPointerValue(o.Ptr()) }

// BoolValue is [Int64Value] for a bool.
func BoolValue(o drift.Optional[bool]) types.Bool { return types.BoolPointerValue(o.Ptr()) }
