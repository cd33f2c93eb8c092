package gce

import (
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// InstanceTemplate is a global instance template. Templates cannot be changed,
// so every true difference is a replacement.
type InstanceTemplate struct {
	Name        string             `json:"name,omitempty"`
	Description string             `json:"description,omitempty"`
	Properties  InstanceProperties `json:"properties"`

	// The server sets these.
	ID       string `json:"id,omitempty"`
	SelfLink string `json:"selfLink,omitempty"`
}

// InstanceProperties describes the instances that a template makes.
type InstanceProperties struct {
	MachineType       string             `json:"machineType,omitempty"`
	Disks             []AttachedDisk     `json:"disks,omitempty"` // the server may return them in any order
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty"`
	Labels            map[string]string  `json:"labels,omitempty"`
}

// AttachedDisk is one disk of a template: a new one, or the existing one in Source.
type AttachedDisk struct {
	DeviceName       string           `json:"deviceName,omitempty"` // the server picks one if unset
	Boot             bool             `json:"boot,omitempty"`
	AutoDelete       bool             `json:"autoDelete,omitempty"`
	Mode             string           `json:"mode,omitempty"` // READ_WRITE if unset
	Type             string           `json:"type,omitempty"` // PERSISTENT if unset
	Source           string           `json:"source,omitempty"`
	InitializeParams InitializeParams `json:"initializeParams,omitzero"`
}

// InitializeParams describes a new disk.
type InitializeParams struct {
	// SourceImage may be any spelling of an image or family.
	SourceImage string `json:"sourceImage,omitempty"`
	DiskSizeGB  int64  `json:"diskSizeGb,omitempty,string"`
	DiskType    string `json:"diskType,omitempty"`
}

// NetworkInterface attaches a template's instances to a network.
type NetworkInterface struct {
	Network    string `json:"network,omitempty"`
	Subnetwork string `json:"subnetwork,omitempty"`
}

// Rules compares templates of the project, as [InstanceTemplate] values or API
// JSON. Disks are paired whatever their order, and their images are judged as
// by [ImageService.Equivalent]. A field that InstanceTemplate lacks is compared
// only if the desired document sets it.
func (s *TemplateService) Rules(project string) *drift.Rules {
	const disk, nic = "properties.disks.*.", "properties.networkInterfaces.*."
	inProject := drift.Strings(func(link string) string {
		return strings.TrimPrefix(relativeLink(link), "projects/"+project+"/")
	})
	return drift.MustCompile(append(serverFields(),
		drift.Rule{Path: ".", Replace: drift.Always},
		drift.Rule{Path: "**", Mode: drift.Assigned, OmitEmpty: true},
		drift.Rule{Path: "description", OmitEmpty: true},
		drift.Rule{Path: "properties"},
		drift.Rule{Path: "properties.labels", OmitEmpty: true},
		drift.Rule{Path: "properties.labels.*"},
		drift.Rule{Path: "properties.disks", OmitEmpty: true, Unordered: true},
		drift.Rule{Path: "properties.disks.*"},
		drift.Rule{Path: disk + "index", Mode: drift.ReadOnly},
		drift.Rule{Path: disk + "boot", Unset: []any{false}},
		drift.Rule{Path: disk + "autoDelete", Unset: []any{false}},
		drift.Rule{Path: disk + "mode", OmitEmpty: true, Default: drift.Value("READ_WRITE")},
		drift.Rule{Path: disk + "type", OmitEmpty: true, Default: drift.Value("PERSISTENT")},
		drift.Rule{Path: disk + "source", OmitEmpty: true, Canon: inProject},
		drift.Rule{Path: disk + "initializeParams", Default: drift.Value(map[string]any{})},
		drift.Rule{Path: disk + "initializeParams.sourceImage", OmitEmpty: true, Canon: s.images.canon(project)},
		drift.Rule{Path: disk + "initializeParams.diskSizeGb", Mode: drift.Assigned, Canon: int64Text},
		drift.Rule{Path: nic + "network", Mode: drift.Assigned, OmitEmpty: true, Canon: inProject},
		drift.Rule{Path: nic + "subnetwork", Mode: drift.Assigned, OmitEmpty: true, Canon: inProject},
	)...)
}
