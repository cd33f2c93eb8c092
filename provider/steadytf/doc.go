// Package steadytf joins steady to terraform-plugin-framework, for any provider.
//
//   - [OptionalInt], [Int64Value] and their siblings keep 0 apart from null.
//   - [Drift] plans, refreshes and applies a whole resource by drift rules, and
//     [StringModifier] does the planning for a single attribute.
//   - [StateUpgraders] and [StateMover] run an upgrade chain over old state.
//   - [Fields.Diagnostic] puts an error on the attribute that caused it.
//   - [Logger] sends the SDK's logs to tflog.
package steadytf
