package steady

import (
	"encoding/json"

	"github.com/steady-sdk/steady/internal/metal"
)

// Ref is a reference to another object. The API often sends only its Href, from
// which ID is then taken.
type Ref struct {
	ID   string `json:"id,omitempty"`
	Href string `json:"href,omitempty"`
}

// UnmarshalJSON fills a missing ID from Href.
func (r *Ref) UnmarshalJSON(data []byte) error {
	type plain Ref
	err := json.Unmarshal(data, (*plain)(r))
	r.ID = metal.IDOrHref(r.ID, r.Href)
	return err
}
