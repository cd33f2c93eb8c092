package f5xc

import (
	"encoding/json"
	"errors"
	"maps"

	"github.com/steady-sdk/steady/drift"
)

// Object is a load balancer or an origin pool.
type Object struct {
	Metadata Metadata `json:"metadata"`
	// Spec is the API's JSON. Numbers that were read are json.Number.
	Spec map[string]any `json:"spec"`

	// The server sets these. ResourceVersion makes [Service.Replace] conditional.
	ResourceVersion string         `json:"resource_version,omitempty"`
	SystemMetadata  SystemMetadata `json:"system_metadata,omitzero"`
}

// UnmarshalJSON keeps the numbers in Spec exact.
func (o *Object) UnmarshalJSON(data []byte) error {
	type plain Object
	var fields struct {
		plain
		Spec json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*o = Object(fields.plain)
	var err error
	o.Spec, err = decodeObject(fields.Spec)
	return err
}

func decodeObject(data json.RawMessage) (map[string]any, error) {
	doc, err := drift.Document(data)
	object, ok := doc.(map[string]any)
	if err == nil && doc != nil && !ok {
		err = errors.New("want a JSON object")
	}
	return object, err
}

// Metadata names and describes an object.
type Metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Description string            `json:"description,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Disable     bool              `json:"disable,omitempty"`
	// Extra holds any other fields.
	Extra map[string]any `json:"-"`
}

var metadataFields = []string{"name", "namespace", "description", "labels", "annotations", "disable"}

type plainMetadata Metadata

// MarshalJSON writes Extra beside the other fields.
func (m Metadata) MarshalJSON() ([]byte, error) {
	doc, err := drift.Document(plainMetadata(m))
	if err != nil {
		return nil, err
	}
	known, _ := doc.(map[string]any)
	all := map[string]any{}
	maps.Copy(all, m.Extra)
	maps.Copy(all, known)
	return json.Marshal(all)
}

// UnmarshalJSON collects unknown fields in Extra.
func (m *Metadata) UnmarshalJSON(data []byte) error {
	var known plainMetadata
	if err := json.Unmarshal(data, &known); err != nil {
		return err
	}
	extra, err := decodeObject(data)
	for _, name := range metadataFields {
		delete(extra, name)
	}
	if len(extra) > 0 {
		known.Extra = extra
	}
	*m = Metadata(known)
	return err
}

// SystemMetadata is the server's own record of an object.
type SystemMetadata struct {
	UID    string `json:"uid,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	// DeletionTimestamp is set, in RFC 3339, while the object is being deleted.
	DeletionTimestamp string `json:"deletion_timestamp,omitempty"`
}

// document returns the parts of o that a caller decides. A nil o has none.
func (o *Object) document() any {
	if o == nil {
		return nil
	}
	spec := o.Spec
	if spec == nil {
		spec = map[string]any{}
	}
	return map[string]any{"metadata": o.Metadata, "spec": spec}
}
