// Package steadysdkv2 joins steady to terraform-plugin-sdk/v2, for any provider.
// For terraform-plugin-framework, see package steadytf.
//
// SDKv2 reads an unset number as 0 and an unset bool as false. So a provider
// either never sends ICMP type 0, or can never take it back.
//
//   - [Optional] reads one attribute from the raw configuration, where 0 and unset differ.
//   - [Manage] does that for a whole resource, plans a change between 0 and unset,
//     and lets drift rules suppress diffs and force replacements.
//   - [Requests] makes the rest of such a resource from the plain calls of a vendor's SDK.
//   - [SuppressDiff] is the diff suppression alone, for one attribute.
//   - [SetStateUpgraders] runs an upgrade chain over old state.
//
// The folder terraform-provider-example holds a whole provider.
package steadysdkv2
