// Package steadytf joins steady to terraform-plugin-framework, for any provider.
//
//   - [Resource] is a whole resource, made of a schema, drift rules and the API's calls. With
//     [Requests], those may be the plain calls of a vendor's SDK.
//   - [Provider] is a whole provider of such resources.
//   - [Fields] places attributes in the API's document, and [Fields.Check] checks it against a schema.
//   - [OptionalInt], [Int64Value] and their siblings keep 0 apart from null.
//   - [Drift] plans, refreshes and applies a resource of your own by drift rules, and
//     [StringModifier] does the planning for a single attribute.
//   - [StateUpgraders] and [StateMover] run an upgrade chain over old state.
//   - [Fields.Diagnostic] puts an error on the attribute that caused it.
//   - [Logger] sends the SDK's logs to tflog.
package steadytf
