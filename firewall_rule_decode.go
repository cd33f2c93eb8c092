package steady

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// A restriction that is left out allows anything. So a key that a decoder dropped in silence, such as "port", would widen the rule.

// plainRuleSpec has no methods, and so decodes as any struct does. It is for the API's replies, which may gain keys.
type plainRuleSpec FirewallRuleSpec

// UnmarshalJSON refuses a key that is not the API's. A struct that embeds the rule needs an UnmarshalJSON of its own.
func (s *FirewallRuleSpec) UnmarshalJSON(data []byte) error {
	return decodeKnownKeys(data, (*plainRuleSpec)(s))
}

// UnmarshalYAML makes the YAML libraries read the keys of the JSON form, and refuse any other.
func (s *FirewallRuleSpec) UnmarshalYAML(unmarshal func(any) error) error {
	var fields map[string]any
	if err := unmarshal(&fields); err != nil {
		return err
	}
	for key, value := range fields {
		if value == nil {
			return fmt.Errorf("%w: firewall rule: %.64q is blank: give it a value, or leave it out", ErrInvalid, key)
		}
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return s.UnmarshalJSON(data)
}

// UnmarshalJSON refuses a key that the rule does not have.
func (r *FirewallRule) UnmarshalJSON(data []byte) error {
	var fields struct {
		plainRuleSpec
		ID, State             string
		CreatedAt, ModifiedAt time.Time
	}
	if err := decodeKnownKeys(data, &fields); err != nil {
		return err
	}
	*r = FirewallRule{fields.ID, FirewallRuleSpec(fields.plainRuleSpec), fields.State, fields.CreatedAt, fields.ModifiedAt}
	return nil
}

func decodeKnownKeys(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%w: firewall rule: %w; package rulefile reads the files of the command line", ErrInvalid, err)
	}
	return nil
}
