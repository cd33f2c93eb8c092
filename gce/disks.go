package gce

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// DiskService reads and compares zonal persistent disks.
type DiskService struct {
	api    *api
	images *ImageService
}

// Disk is a persistent disk. A size or type left unset is the server's to choose.
type Disk struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	SizeGB      int64  `json:"sizeGb,omitempty,string"`
	Type        string `json:"type,omitempty"` // such as pd-ssd, or a link to it
	// SourceImage may be any spelling of an image or family. The server reports
	// the concrete image that the disk was made from.
	SourceImage string            `json:"sourceImage,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`

	// The server sets these.
	ID       string `json:"id,omitempty"`
	Status   string `json:"status,omitempty"`
	SelfLink string `json:"selfLink,omitempty"`
}

// Get reads a disk consistently.
//
// GET /projects/{project}/zones/{zone}/disks/{name}
func (s *DiskService) Get(ctx context.Context, project, zone, name string) (*Disk, error) {
	if err := cmp.Or(checkProject(project), checkName("zone", zone), checkNameOrID("name", name)); err != nil {
		return nil, err
	}
	read := reader[reply[Disk]](s.api, "projects", project, "zones", zone, "disks", name)
	got, err := resilient.ReadConsistent(ctx, s.api.Poll, read, func(a, b *reply[Disk]) bool {
		return reflect.DeepEqual(a.value, b.value)
	})
	if err != nil {
		return nil, err
	}
	return &got.value, nil
}

// Rules compares disks of the project, as [Disk] values or API JSON. The image
// is judged by [ImageService.Satisfies]. Labels and a larger size are updates,
// and every other change is a replacement.
func (s *DiskService) Rules(project string) *drift.Rules {
	satisfies := func(ctx context.Context, _ drift.At, desired, observed any) (bool, error) {
		want, wantOK := desired.(string)
		have, haveOK := observed.(string)
		if !wantOK || !haveOK {
			return false, rest.Invalid("image", "it is not a string")
		}
		return s.images.Satisfies(ctx, project, want, have)
	}
	return drift.MustCompile(append(serverFields(),
		drift.Rule{Path: ".", Replace: drift.Always},
		drift.Rule{Path: "*", Mode: drift.Assigned, OmitEmpty: true},
		drift.Rule{Path: "status", Mode: drift.ReadOnly},
		drift.Rule{Path: "description", OmitEmpty: true},
		drift.Rule{Path: "labels", OmitEmpty: true, Replace: drift.Never},
		drift.Rule{Path: "sizeGb", Mode: drift.Assigned, Canon: int64Text, Replace: shrinks},
		drift.Rule{Path: "type", Mode: drift.Assigned, OmitEmpty: true, Canon: drift.Strings(lastSegment)},
		drift.Rule{Path: "zone", Mode: drift.Assigned, OmitEmpty: true, Canon: drift.Strings(lastSegment)},
		drift.Rule{Path: "sourceImage", OmitEmpty: true, Equal: satisfies},
	)...)
}

// serverFields are the output-only fields that every resource has.
func serverFields() []drift.Rule {
	var rules []drift.Rule
	for _, path := range []string{"id", "selfLink", "creationTimestamp", "kind"} {
		rules = append(rules, drift.Rule{Path: path, Mode: drift.ReadOnly})
	}
	return rules
}

// int64Text equates 10 and "10": the API takes both for an int64, and answers with text.
func int64Text(_ context.Context, _ drift.At, v any) (any, error) {
	if n, ok := v.(json.Number); ok {
		return n.String(), nil
	}
	return v, nil
}

func shrinks(desired, observed any) bool {
	want, wantErr := strconv.ParseInt(fmt.Sprint(desired), 10, 64)
	have, haveErr := strconv.ParseInt(fmt.Sprint(observed), 10, 64)
	return wantErr == nil && haveErr == nil && want < have
}
