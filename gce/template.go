package gce

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/steady-sdk/steady/drift"
)

// InstanceTemplate is a global instance template. Templates cannot be changed,
// so every true difference is a replacement.
//
// Any field of the API that these types lack can be set through an ExtraJSON
// field. A template that is read holds such fields there, so it can be edited
// and created again.
type InstanceTemplate struct {
	Name        string             `json:"name,omitempty"`
	Description string             `json:"description,omitempty"`
	Properties  InstanceProperties `json:"properties"`

	// The server sets these.
	ID       string `json:"id,omitempty"`
	SelfLink string `json:"selfLink,omitempty"`

	// InputOnly is set in a template that is read, if this package made it with fields that the API
	// never shows, such as an image's key. It holds a digest of each, by its path in the properties.
	// To create such a template again, give each of those fields its value, or delete its entry here.
	InputOnly map[string]string `json:"-"`
}

// InstanceProperties describes the instances that a template makes.
type InstanceProperties struct {
	MachineType       string             `json:"machineType,omitempty"`
	Disks             []AttachedDisk     `json:"disks,omitempty"` // Their order is no difference.
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty"`
	Labels            map[string]string  `json:"labels,omitempty"`

	// In a comparison, nil stands for whatever the server has, and an empty value for none.
	Metadata        Metadata         `json:"metadata,omitzero"`
	Tags            Tags             `json:"tags,omitzero"`
	ServiceAccounts []ServiceAccount `json:"serviceAccounts,omitzero"`

	Scheduling Scheduling `json:"scheduling,omitzero"`

	// ExtraJSON is a JSON object of further properties, as in {"canIpForward": true}.
	ExtraJSON string `json:"-"`
}

// Metadata holds an instance's metadata, such as its "startup-script".
type Metadata map[string]string

type metadataItem struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// items is how the API wraps the lists of metadata and tags.
type items[T any] struct {
	Items []T `json:"items"`
}

// MarshalJSON writes the API's form, a list of keys and values.
func (m Metadata) MarshalJSON() ([]byte, error) {
	list := []metadataItem{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, metadataItem{key, m[key]})
	}
	return json.Marshal(items[metadataItem]{list})
}

// UnmarshalJSON reads the API's form. Metadata with no items is nil.
func (m *Metadata) UnmarshalJSON(data []byte) error {
	var list items[metadataItem]
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	*m = nil
	if list.Items != nil {
		*m = Metadata{}
	}
	for _, item := range list.Items {
		(*m)[item.Key] = item.Value
	}
	return nil
}

// Tags are an instance's network tags. Their order does not matter.
type Tags []string

// MarshalJSON writes the API's form, an object that holds the list.
func (t Tags) MarshalJSON() ([]byte, error) {
	return json.Marshal(items[string]{append([]string{}, t...)})
}

// UnmarshalJSON reads the API's form.
func (t *Tags) UnmarshalJSON(data []byte) error {
	var list items[string]
	err := json.Unmarshal(data, &list)
	*t = list.Items
	return err
}

// ServiceAccount is the identity of an instance. The API allows one.
type ServiceAccount struct {
	Email string `json:"email,omitempty"` // "default" names the project's own.
	// Scopes are links, or gcloud's short names such as "cloud-platform". Their order does not matter.
	Scopes []string `json:"scopes,omitempty"`
}

// Scheduling says when an instance may be stopped. An unset field is the server's to choose.
type Scheduling struct {
	AutomaticRestart          drift.Optional[bool] `json:"automaticRestart,omitzero"`
	Preemptible               drift.Optional[bool] `json:"preemptible,omitzero"`
	OnHostMaintenance         string               `json:"onHostMaintenance,omitempty"`         // MIGRATE or TERMINATE
	ProvisioningModel         string               `json:"provisioningModel,omitempty"`         // such as STANDARD or SPOT
	InstanceTerminationAction string               `json:"instanceTerminationAction,omitempty"` // STOP or DELETE
}

// AttachedDisk is one disk of a template: a new one, or the existing one in Source.
type AttachedDisk struct {
	DeviceName       string           `json:"deviceName,omitempty"` // The server picks one if it is unset.
	Boot             bool             `json:"boot,omitempty"`
	AutoDelete       bool             `json:"autoDelete,omitempty"`
	Mode             string           `json:"mode,omitempty"` // READ_WRITE, the default, or READ_ONLY
	Type             string           `json:"type,omitempty"` // PERSISTENT, the default, or SCRATCH
	Source           string           `json:"source,omitempty"`
	InitializeParams InitializeParams `json:"initializeParams,omitzero"`
	Interface        string           `json:"interface,omitempty"` // SCSI or NVME

	// ExtraJSON is a JSON object of further fields, as in {"initializeParams": {"provisionedIops": 3000}}.
	ExtraJSON string `json:"-"`
}

// InitializeParams describes a new disk.
type InitializeParams struct {
	// SourceImage may be any spelling of an image or family.
	SourceImage string `json:"sourceImage,omitempty"`
	DiskSizeGB  int64  `json:"diskSizeGb,omitempty,string"`
	DiskType    string `json:"diskType,omitempty"` // A scratch disk's is local-ssd.
}

// NetworkInterface attaches a template's instances to a network.
type NetworkInterface struct {
	// Network is NAME, PROJECT/NAME or a link.
	Network string `json:"network,omitempty"`
	// Subnetwork is NAME, REGION/NAME, PROJECT/REGION/NAME or a link.
	Subnetwork      string          `json:"subnetwork,omitempty"`
	ExternalAddress ExternalAddress `json:"accessConfigs,omitzero"`

	// ExtraJSON is a JSON object of further fields, as in {"nicType": "GVNIC"}.
	ExtraJSON string `json:"-"`
}

// ExternalAddress is an interface's public IPv4 address. The zero value gives a
// new template none, and in a comparison stands for whatever the server has.
type ExternalAddress struct {
	// Enabled says whether there is an address. Setting another field implies true.
	Enabled     drift.Optional[bool]
	IP          string // It is a reserved address. If it is empty, each instance gets one of its own.
	NetworkTier string // PREMIUM or STANDARD
	Name        string
}

type accessConfig struct {
	Type        string `json:"type,omitempty"`
	NatIP       string `json:"natIP,omitempty"`
	NetworkTier string `json:"networkTier,omitempty"`
	Name        string `json:"name,omitempty"`
}

// MarshalJSON writes the API's form, a list of at most one access config.
func (a ExternalAddress) MarshalJSON() ([]byte, error) {
	configs := []accessConfig{}
	if a.Enabled.Or(a != ExternalAddress{}) {
		configs = append(configs, accessConfig{Type: "ONE_TO_ONE_NAT", NatIP: a.IP, NetworkTier: a.NetworkTier, Name: a.Name})
	}
	return json.Marshal(configs)
}

// UnmarshalJSON reads the API's form.
func (a *ExternalAddress) UnmarshalJSON(data []byte) error {
	var configs []accessConfig
	if err := json.Unmarshal(data, &configs); err != nil || configs == nil {
		return err
	}
	*a = ExternalAddress{Enabled: drift.Some(len(configs) > 0)}
	if len(configs) > 0 {
		a.IP = configs[0].NatIP
		a.NetworkTier = configs[0].NetworkTier
		a.Name = configs[0].Name
	}
	return nil
}
