package rulefile

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
)

// YAML returns the file, in a form that [Read] reads back as equal. Its lines hold only printable characters.
func (f File) YAML() ([]byte, error) {
	text, err := document.YAML(f)
	return []byte(text), err
}

// MarshalJSON returns the file, in a form that [Read] reads back as equal.
func (f File) MarshalJSON() ([]byte, error) {
	if (f.Rules == nil) == (f.Datacenters == nil) {
		return nil, errors.New("a firewall file holds either rules or data centers")
	}
	text, err := json.Marshal(struct {
		Rules       []steady.FirewallRuleSpec `json:"rules,omitzero"`
		Datacenters []steady.WantedDatacenter `json:"datacenters,omitzero"`
	}{edited(f.Rules, respellRule), edited(f.Datacenters, respellDatacenter)})
	return []byte(escapeSpaces.Replace(string(text))), err
}

// escapeSpaces keeps the no-break spaces in a name, which the reader would take for those of a web page.
var escapeSpaces = strings.NewReplacer("\u00a0", `\u00a0`, "\u202f", `\u202f`)

// edited returns a copy of the list with each element edited. A nil list stays nil.
func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

func respellDatacenter(dc *steady.WantedDatacenter) {
	dc.Groups = edited(dc.Groups, func(group *steady.WantedGroup) { group.Rules = edited(group.Rules, respellRule) })
	dc.Servers = edited(dc.Servers, func(server *steady.WantedServer) {
		server.NICs = edited(server.NICs, func(nic *steady.WantedNIC) { nic.Rules = edited(nic.Rules, respellRule) })
	})
}

// respellRule avoids the spellings that the reader takes for slips.
func respellRule(rule *steady.FirewallRuleSpec) {
	for _, address := range []*steady.Optional[string]{&rule.SourceIP, &rule.TargetIP} {
		if block, err := netip.ParsePrefix(address.Or("")); err == nil {
			*address = steady.Some(block.Masked().String())
		}
	}
	// A name that holds a key looks like a slip, unless the rule states that key.
	asNull := swallowedKey.MatchString(rule.Name)
	respellUnset(asNull, &rule.SourceMAC, &rule.SourceIP, &rule.TargetIP)
	respellUnset(asNull, &rule.ICMPType, &rule.ICMPCode, &rule.PortRangeStart, &rule.PortRangeEnd)
}

// respellUnset writes the fields that allow anything as null, or leaves them out.
func respellUnset[T any](asNull bool, fields ...*steady.Optional[T]) {
	for _, field := range fields {
		switch {
		case asNull:
			*field = field.OrNull()
		case field.IsNull():
			*field = steady.Optional[T]{}
		}
	}
}
