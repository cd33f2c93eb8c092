// Package drift decides whether what a server holds differs from what was
// asked for. It does no I/O of its own and knows no vendor.
//
// [Compile] a set of [Rule] values that say, by path, what the server fills in,
// which spellings mean the same and which changes need a replacement.
// [Rules.Diff] then returns a [Plan]: the verdict, each change, each excused
// difference with its reason, and the document to send.
//
// Without a rule every difference is a change, except that null equals absent
// and numbers compare by exact value. 0, false, "", [] and {} are values.
//
// [Suggest] learns rules from what was sent to a server and read back.
//
// [Optional] keeps absent, null and zero apart in structs, and [Upgrade] brings
// stored JSON state up to the current schema version.
package drift
