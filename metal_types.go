package steady

import (
	"encoding/json"
	"fmt"
	"strings"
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
	r.ID = idOrHref(r.ID, r.Href)
	return err
}

func idOrHref(id, href string) string {
	if id != "" {
		return id
	}
	href, _, _ = strings.Cut(href, "?")
	href = strings.TrimRight(href, "/")
	return href[strings.LastIndexAny(href, "/#")+1:]
}

// Plan is a device's hardware type.
type Plan struct {
	ID    string `json:"id,omitempty"`
	Slug  string `json:"slug,omitempty"`
	Name  string `json:"name,omitempty"`
	Class string `json:"class,omitempty"`
}

// OperatingSystem is what a device was installed with.
type OperatingSystem struct {
	Slug    string `json:"slug,omitempty"`
	Name    string `json:"name,omitempty"`
	Distro  string `json:"distro,omitempty"`
	Version string `json:"version,omitempty"`
}

// Metro is a group of facilities. Its Code is in lower case.
type Metro struct {
	ID   string `json:"id,omitempty"`
	Code string `json:"code,omitempty"`
	Name string `json:"name,omitempty"`
}

// Facility is a data center.
type Facility struct {
	ID       string   `json:"id,omitempty"`
	Code     string   `json:"code,omitempty"`
	Name     string   `json:"name,omitempty"`
	Features []string `json:"features,omitempty"`
}

// IPAddress is an address assigned to a device. One that is not Management is elastic.
type IPAddress struct {
	ID            string `json:"id,omitempty"`
	Address       string `json:"address"`
	AddressFamily int    `json:"address_family"`
	CIDR          int    `json:"cidr"`
	Gateway       string `json:"gateway,omitempty"`
	Network       string `json:"network,omitempty"`
	Public        bool   `json:"public"`
	Management    bool   `json:"management"`
}

// IPRequest asks for one management address.
type IPRequest struct {
	AddressFamily int  `json:"address_family"` // 4 or 6
	Public        bool `json:"public"`
}

// Secret is text that neither prints nor encodes. Convert it to a string to read it.
type Secret string

// Format hides the text from every fmt verb.
func (s Secret) Format(f fmt.State, _ rune) {
	text, _ := s.MarshalText()
	_, _ = f.Write(text)
}

// MarshalText hides the text from JSON and from slog.
func (s Secret) MarshalText() ([]byte, error) {
	if s == "" {
		return nil, nil
	}
	return []byte("[redacted]"), nil
}
