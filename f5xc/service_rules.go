package f5xc

import "github.com/steady-sdk/steady/drift"

// Rules returns the rules behind [Service.Diff], for documents that hold
// metadata and spec as JSON. Unlike an [Object], those can hold [drift.Unknown].
func (s *Service) Rules(namespace string) *drift.Rules { return objectRules(namespace, s.statusFields) }
